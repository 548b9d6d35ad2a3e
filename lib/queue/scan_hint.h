/*
 * Searching around rows that cannot be taken.
 *
 * Removed rows stay in some databases' indexes for a time, and pile up in front
 * of the newest free row. So do the duplicates of a held object. A busy handle
 * therefore keeps, for each queue, a range that it has seen to hold nothing for
 * it, and searches only above and below that:
 *
 *     new arrivals | ceiling ... skipped ... resume | the backlog
 *
 * Others may free a row in that range, or commit one late. So the range is read
 * again within a second, and before the handle reports "empty".
 *
 * With CPMQ_TRAIT_OVERRUNS_RANGES, a search for arrivals reads the removed rows
 * anyway. While they are few, the handle therefore skips nothing. When they are
 * many, it looks for arrivals only now and then, and else searches the backlog.
 */
#ifndef CPMQ_QUEUE_SCAN_HINT_H
#define CPMQ_QUEUE_SCAN_HINT_H

#include "../db/handle.h"

enum { CPMQ_HINT_RANGES = 3 };

/* Brings the queues' hints up to date. *skipping: the next search is to use them. */
cpmq_status cpmq_scan_hint_refresh(cpmq *q, const cpmq_queue_names *queues, bool exclusive,
                                   bool *skipping);

/* What is left to search of a queue that has a hint, newest first. Returns how many ranges. */
size_t cpmq_scan_hint_ranges(cpmq *q, const char *queue, cpmq_range ranges[CPMQ_HINT_RANGES]);

/* How long it took to find a pickup's rows. */
typedef struct cpmq_search_time {
    int64_t us;
    bool only_read; /* else that includes locks and a commit, which may have stalled */
} cpmq_search_time;

/* A search of the queues from their newest rows on, that has reserved some. */
typedef struct cpmq_scan_result {
    cpmq_queue_names queues;
    bool exclusive;
    int64_t started_us; /* what `created` would have been when it began */
    cpmq_search_time time;
    const cpmq_array *reserved; /* of cpmq_candidate, newest first */
} cpmq_scan_result;

void cpmq_scan_hint_learn(cpmq *q, const cpmq_scan_result *result);

/*
 * This handle may have freed a row in a skipped range. If that is `routine`, a
 * rescan that takes long keeps to its share of the time all the same.
 */
void cpmq_scan_hint_expire(cpmq *q, bool routine);

void cpmq_scan_hint_forget(cpmq *q, const cpmq_queue_names *queues);

#endif
