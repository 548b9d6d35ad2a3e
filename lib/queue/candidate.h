/* The rows that a pickup is after, or has reserved. */
#ifndef CPMQ_QUEUE_CANDIDATE_H
#define CPMQ_QUEUE_CANDIDATE_H

#include <cpmq/backend.h>

#include "../base/array.h"
#include "../base/validate.h"

typedef struct cpmq_candidate {
    char guid[CPMQ_GUID_SIZE];
    const char *queue; /* the name in the pickup's list; "" if the row is in no listed queue */
    int32_t object_id, object_type;
    int64_t created_us;
    const char *service; /* once it is reserved */
    int attempts, crashes, suspicion;
    bool malformed, only_copy;
    bool conflict; /* another pickup holds the same object */
} cpmq_candidate;

/* False if the GUID does not fit. The copy points into `listed`. */
bool cpmq_candidate_copy(cpmq_candidate *copy, const cpmq_row *row, const cpmq_queue_list *listed);

/* For qsort() and bsearch(). A malformed row is an object of its own. */
int cpmq_newest_first(const void *a, const void *b);
int cpmq_oldest_first(const void *a, const void *b);
int cpmq_by_object(const void *a, const void *b);

/* Keeps one candidate for each object: the newest, or the oldest. */
void cpmq_candidates_collapse(cpmq_array *candidates, bool keep_oldest);

#endif
