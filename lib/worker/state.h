/*
 * What the threads of a worker share. A task goes this way:
 *
 *     spare --pickup--> ready --> in an executor's call --> outgoing --database--> spare
 *                         '----------------------------------^
 *
 * Nothing here calls the database, the handler or the log, since all of it is
 * under the mutex unless its comment says otherwise.
 */
#ifndef CPMQ_WORKER_STATE_H
#define CPMQ_WORKER_STATE_H

#include <pthread.h>

#include "../base/validate.h"
#include "../base/wakeup.h"
#include "availability.h"
#include "suspects.h"
#include "task.h"

enum { CPMQ_MAX_FETCHERS = 2 };

/* The lists of ready tasks, in the order in which they are served. */
typedef enum cpmq_lane {
    CPMQ_LANE_SOLO, /* a suspect or a probe, which gets a call of its own */
    CPMQ_LANE_LIVE,
    CPMQ_LANE_BACKGROUND,
    CPMQ_LANES
} cpmq_lane;

/* The lists of outgoing tasks, by how their reservations end. */
typedef enum cpmq_ending {
    CPMQ_END_DISPATCH,
    CPMQ_END_HAND_BACK,
    CPMQ_END_POSTPONE,
    CPMQ_END_AS_CRASH, /* the hold limit has passed */
    CPMQ_ENDINGS
} cpmq_ending;

/* An executor's call of the handler. It has copies, since it may outlast its tasks. */
typedef struct cpmq_handler_call {
    cpmq_tasks tasks; /* none once the worker has given up on the call */
    bool running;
    int64_t started_us;

    /* The executor's own while the call runs. */
    size_t count;
    cpmq_message *messages;
    cpmq_result *results;

    /* cpmq_worker_should_stop() reads these without the mutex. */
    _Atomic int64_t time_ends_ms, hold_ends_ms;
    atomic_bool lost;
} cpmq_handler_call;

/* How the others see a fetcher. */
typedef struct cpmq_fetcher_link {
    cpmq_wakeup_pipe wakeup;
    cpmq_wakeup_pipe *interrupt; /* its handle's */
    bool picks_up, asleep;
    cpmq_counters counters;
} cpmq_fetcher_link;

/* The stored settings of a queue that the worker itself must obey. */
typedef struct cpmq_queue_limits {
    int64_t hold_limit_ms, max_crashes;
} cpmq_queue_limits;

typedef struct cpmq_worker_state {
    /* These are constant once the worker is open. */
    cpmq_worker_config config; /* with the defaults filled in; batch_size is 1 for `handler` */
    cpmq_queue_list queues;
    cpmq_wakeup_pipe *heartbeat_interrupt;
    unsigned fetcher_count;

    /* These need no mutex. */
    atomic_bool stopping;
    atomic_uint failing; /* outage.c */

    pthread_mutex_t mutex;
    pthread_cond_t work; /* for executors, and for waiting until they have ended */

    cpmq_task *tasks;
    size_t task_count, tasks_used; /* the rest are spare too, and have never been touched */
    cpmq_tasks spare, ready[CPMQ_LANES], outgoing[CPMQ_ENDINGS];
    size_t in_hand;  /* all that are not spare */
    size_t fetching; /* spare ones that are promised to pickups under way */

    cpmq_handler_call *calls; /* one for each thread */
    size_t running;           /* of those */
    size_t abandoned;         /* of the running ones */
    int64_t call_ns;          /* a moving average */
    size_t quick_calls;       /* finished since the last that held others up */
    int64_t check_calls_ms;   /* no call's time or hold ends before this */

    size_t last_pickup; /* how many it got, with their duplicates: those use up a batch too */
    bool backlog;       /* that was most of what it asked for */
    bool in_background; /* the last message fetched was */
    int64_t looked_ms;  /* when any pickup last ended */

    cpmq_availability availability;
    cpmq_queue_limits limits[CPMQ_MAX_QUEUES];
    cpmq_suspects suspects;
    cpmq_task *isolated;          /* a suspect that one more crash would kill: nothing else runs */
    int64_t isolation_refused_ms; /* since when such a one has found jobs running; or 0 */
    int64_t postponed_until_ms;

    int64_t lease_until_ms; /* no call starts after it; 0 without a lease */
    int64_t stop_ends_ms;   /* 0 until a stop is seen */
    cpmq_fetcher_link fetchers[CPMQ_MAX_FETCHERS];
    unsigned fetchers_running;
    bool stranded; /* messages may still be held when the worker ends */
    cpmq_error error;
    cpmq_counters heartbeat_counters;
} cpmq_worker_state;

size_t cpmq_state_count_ready(const cpmq_worker_state *s);

/* Is nothing in hand, or about to be? */
bool cpmq_state_is_idle(const cpmq_worker_state *s);

bool cpmq_state_may_run(const cpmq_worker_state *s, int64_t now_ms);

/* When a stop gives up on the running calls; CPMQ_NEVER if none has begun, or it has no limit. */
int64_t cpmq_state_stop_ends_ms(cpmq_worker_state *s);

/* As many of `wanted` messages as one pickup may take now. */
size_t cpmq_state_fit_pickup(const cpmq_worker_state *s, size_t wanted);

/* Makes a task of a message, and makes it spare again. */
cpmq_task *cpmq_state_take_task(cpmq_worker_state *s, const cpmq_message *message);
void cpmq_state_retire_task(cpmq_worker_state *s, cpmq_task *task);

/* Hands back the ready tasks of a queue, or with CPMQ_NO_QUEUE all. */
void cpmq_state_hand_back(cpmq_worker_state *s, size_t queue);

/* The first fetcher always is; the second while there is a backlog. */
bool cpmq_state_is_on_duty(const cpmq_worker_state *s, unsigned fetcher);

/* Wakes the fetchers that may have something to do. */
void cpmq_state_wake_fetchers(cpmq_worker_state *s);

/* Sets `stopping`, and ends the waits of heartbeat and fetchers. Safe in a signal handler. */
void cpmq_state_stop(cpmq_worker_state *s);

/* Stops the worker, and makes this its result unless it has failed already. */
void cpmq_state_fail(cpmq_worker_state *s, const cpmq_error *error);

#endif
