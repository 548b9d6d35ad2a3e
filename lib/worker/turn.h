/* What a fetcher takes to the database in one go, and what it brings back. Under the mutex. */
#ifndef CPMQ_WORKER_TURN_H
#define CPMQ_WORKER_TURN_H

#include "../queue/pickup.h"
#include "state.h"

typedef struct cpmq_turn {
    /* The fetcher's own buffers. */
    char *list; /* as long as the worker's queue list */
    cpmq_message *messages;
    cpmq_message_details *details;

    /* The plan. */
    cpmq_tasks outgoing[CPMQ_ENDINGS];
    int64_t postpone_ms;
    size_t wanted;      /* messages to pick up */
    const char *queues; /* from these */
    size_t probed;      /* the queue whose probe it fetches, or CPMQ_NO_QUEUE */
    bool alone;         /* the worker has no other task, nor another pickup under way */
    int64_t planned_ms;
    int64_t next_ms; /* with nothing to do: when there will be */

    /* The result. Each outgoing task has a status too. */
    cpmq_status pickup; /* CPMQ_OK if there was none */
    size_t fetched;
    size_t coalesced;   /* the duplicates that went with those */
    cpmq_error failure; /* the gravest */
} cpmq_turn;

/* How many tasks of each ending one turn takes. It needs no mutex. */
size_t cpmq_turn_most_outgoing(const cpmq_worker_state *s);

/*
 * False if there is nothing to do. `dry`: this fetcher's last pickup found
 * nothing, and there has been no cause for another.
 */
bool cpmq_turn_plan(cpmq_worker_state *s, unsigned fetcher, bool dry, cpmq_turn *turn);

/* Retires the tasks whose reservations have ended, and takes in the messages that were fetched. */
void cpmq_turn_complete(cpmq_worker_state *s, cpmq_turn *turn);

#endif
