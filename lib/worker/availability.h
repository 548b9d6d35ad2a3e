/*
 * Which of a worker's queues it fetches from. After an UNAVAILABLE it leaves
 * that queue alone, but for one message, the probe, after 1 s, 2 s, ... 30 s.
 */
#ifndef CPMQ_WORKER_AVAILABILITY_H
#define CPMQ_WORKER_AVAILABILITY_H

#include <cpmq/backend.h>

#define CPMQ_NO_QUEUE SIZE_MAX

typedef enum cpmq_queue_state {
    CPMQ_QUEUE_AVAILABLE,
    CPMQ_QUEUE_WAITING, /* for the time of its next probe */
    CPMQ_QUEUE_PROBING,
    CPMQ_QUEUE_EMPTY, /* there was nothing to probe with, so the next to arrive is the probe */
    CPMQ_QUEUE_GIVEN_UP
} cpmq_queue_state;

typedef struct cpmq_queue_health {
    cpmq_queue_state state;
    unsigned failed_probes;
    int64_t probe_ms;
    char last_failed[CPMQ_GUID_SIZE];
    bool logged; /* as unavailable */
} cpmq_queue_health;

/* A queue is named by its place in `names`. Zero is the start for the other fields. */
typedef struct cpmq_availability {
    cpmq_queue_names names;
    unsigned max_probes; /* after so many have failed in a row it gives up; 0: never */
    size_t unavailable;  /* how many queues are */
    bool changed;        /* there may be something to log */
    cpmq_queue_health queues[CPMQ_MAX_QUEUES];
} cpmq_availability;

/* The first queue in this state, or CPMQ_NO_QUEUE. */
size_t cpmq_availability_first(const cpmq_availability *a, cpmq_queue_state state);

/* Writes the list for an ordinary pickup, which may be "". It is no longer than the full one. */
void cpmq_availability_list(const cpmq_availability *a, char *list);

/* Takes note of a result. True if this has made the queue unavailable. */
bool cpmq_availability_fail(cpmq_availability *a, size_t queue, const char *guid, bool probe,
                            int64_t now_ms);
void cpmq_availability_succeed(cpmq_availability *a, size_t queue);

/* A queue whose probe is due, which is now probing. Else CPMQ_NO_QUEUE, and it lowers *next_ms. */
size_t cpmq_probe_begin(cpmq_availability *a, int64_t now_ms, int64_t *next_ms);

/* How many messages to pick up for it. */
size_t cpmq_probe_candidates(const cpmq_availability *a, size_t queue);

/* Which of them is the probe. With none the queue counts as empty. */
size_t cpmq_probe_choose(cpmq_availability *a, size_t queue, const cpmq_message *candidates,
                         size_t count);

/* Plans another probe, if this one has ended with no result. */
void cpmq_probe_end(cpmq_availability *a, size_t queue, int64_t now_ms);

/* A queue that has become unavailable or available since it was last named, or CPMQ_NO_QUEUE. */
size_t cpmq_availability_next_change(cpmq_availability *a);

#endif
