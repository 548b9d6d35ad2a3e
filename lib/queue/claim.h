/* The reservation protocol: one search and claim, by the backend's own statement or step by step.
 */
#ifndef CPMQ_QUEUE_CLAIM_H
#define CPMQ_QUEUE_CLAIM_H

#include "search.h"

typedef struct cpmq_round {
    cpmq_plan *plan;
    cpmq_claim claim;     /* its search is the plan's, with a limit */
    unsigned rounds_lost; /* by this pickup so far */

    /* Out. */
    cpmq_array reserved; /* of cpmq_candidate: verified by checkguid, newest first */
    bool claimed;        /* rows may carry the checkguid, even after a failure */
    bool completed;      /* claim.completed is settled, even after a failure */
    bool lost_race;      /* others won rows that it was after */
    cpmq_search_time time;
} cpmq_round;

/* May a round with this plan's search take completed messages along? */
bool cpmq_claim_can_complete(const cpmq *q, const cpmq_plan *plan);

/* With nothing reserved and no race lost, nothing in the search was free. */
cpmq_status cpmq_claim_round(cpmq *q, cpmq_round *round);

#endif
