/*
 * Where a pickup looks. The queues' settings and the scan hints become a series
 * of searches, and the pickup takes what the first of them finds. With no
 * setting and no hint there is just one.
 */
#ifndef CPMQ_QUEUE_SEARCH_H
#define CPMQ_QUEUE_SEARCH_H

#include "scan_hint.h"

typedef enum cpmq_step {
    /* For max-wait, in every other pickup. */
    CPMQ_STEP_OVERDUE_UNDATED,
    CPMQ_STEP_OVERDUE,

    /* While live rows are known to lie below the background: see base/order.h. */
    CPMQ_STEP_LIVE,
    CPMQ_STEP_ANCIENT,
    CPMQ_STEP_LIVE_UNDATED,

    CPMQ_STEP_HINTED,
    CPMQ_STEP_ALL,
    CPMQ_STEP_UNDATED, /* which the ranges of min-age leave out */
    CPMQ_STEP_END
} cpmq_step;

typedef struct cpmq_plan {
    cpmq_step step;
    cpmq_search search;      /* the step's; it is exclusive if any range is */
    size_t exclusive_ranges; /* so many of them are, and they come first */
    size_t capacity;         /* of the pickup */
    bool has_min_age, has_max_wait;

    const cpmq_queue_list *listed;
    size_t count, exclusive_count;
    const char *queues[CPMQ_MAX_QUEUES]; /* those that are not paused, the exclusive ones first */
    cpmq_array ranges;
    int64_t started_us;
} cpmq_plan;

/* For the queues in q->recent. */
void cpmq_plan_open(cpmq *q, cpmq_plan *plan, bool exclusive, size_t capacity);
void cpmq_plan_close(cpmq_plan *plan);

/* Fills in plan->search, less its limit. CPMQ_EMPTY if no step is left. */
cpmq_status cpmq_plan_search(cpmq *q, cpmq_plan *plan);

/* What came of that search. `reserved` is an array of cpmq_candidate, newest first. */
void cpmq_plan_found_nothing(cpmq *q, cpmq_plan *plan);
void cpmq_plan_found(cpmq *q, const cpmq_plan *plan, const cpmq_array *reserved,
                     cpmq_search_time time);

/* It reserved a message whose object another pickup holds. */
void cpmq_plan_found_conflict(cpmq *q);

/* candidates() for the plan's search. */
cpmq_status cpmq_plan_candidates(cpmq *q, const cpmq_plan *plan, size_t limit,
                                 const cpmq_sink *sink);

/* The search has got to the background. *found: a live row lies below, and the plan starts over. */
cpmq_status cpmq_plan_check_below(cpmq *q, cpmq_plan *plan, bool *found);

/* How long until a message of q->recent's queues is old enough for min-age; CPMQ_NEVER if none. */
cpmq_status cpmq_next_old_enough(cpmq *q, int64_t *in_ms);

#endif
