/*
 * libcpmq: a work queue in the database table oscpmqueue.
 *
 * Threads    A handle serves one thread at a time; only cpmq_interrupt() may
 *            be called beside it. Pools and workers are thread-safe. Only
 *            cpmq_worker_run() starts threads, and some ODBC connections: see
 *            <cpmq/odbc.h>. A callback runs on the thread that made the call
 *            unless its comment says otherwise, and must not use the handle
 *            that called it.
 * Fork       In a child, every call on an inherited handle fails with
 *            CPMQ_ERR_INVALID. cpmq_close() is safe there and leaves the
 *            parent's connection alone.
 * Lifetimes  The library copies what it keeps. What it passes to a callback
 *            is valid until the callback returns.
 * Text       UTF-8, in every locale. Queue and service names have 1 to 128
 *            UTF-16 units and no control characters, and are compared exactly.
 *            A queue name has no comma, and no space at either end.
 * Structs    Zero the structs that you fill in: zero is each field's default,
 *            and `reserved` is room for later fields. Those that a visitor
 *            gets may grow at the end.
 */
#ifndef CPMQ_H
#define CPMQ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CPMQ_API __attribute__((visibility("default")))

#define CPMQ_VERSION "0.2.0"

enum {
    CPMQ_GUID_SIZE = 33,   /* bytes for 32 hex digits and the NUL */
    CPMQ_NAME_SIZE = 385,  /* bytes for the longest name and the NUL */
    CPMQ_MAX_QUEUES = 256, /* different names in a queue list */
    CPMQ_MAX_BATCH = 10000,
    CPMQ_MAX_REASON = 2000, /* characters of a reason that are kept */
    CPMQ_DEFAULT_MAX_ATTEMPTS = 100,
    CPMQ_FOREVER = -1 /* as a timeout_ms */
};

/* The version of the library that is linked. */
CPMQ_API const char *cpmq_version(void);

/* ---- Results ---------------------------------------------------------- */

/* Unless its comment says otherwise, a call that fails has changed nothing. */
typedef enum cpmq_status {
    CPMQ_OK = 0,
    CPMQ_EMPTY,            /* no message is free; not a failure */
    CPMQ_INTERRUPTED,      /* cpmq_interrupt() or your callback ended the call */
    CPMQ_ERR_INVALID,      /* fix the argument that the text names */
    CPMQ_ERR_BUSY,         /* contention outlasted the time limit: call again */
    CPMQ_ERR_DISCONNECTED, /* no connection: call again, the handle reconnects */
    CPMQ_ERR_LOST,         /* the reservation or lease is no longer yours: drop it */
    CPMQ_ERR_SCHEMA,       /* tables are missing, newer or unfit: see the text */
    CPMQ_ERR_UNSUPPORTED,  /* this backend, connection or host cannot do that */
    CPMQ_ERR_NO_MEMORY,    /* out of memory, threads or file descriptors */
    CPMQ_ERR_UNKNOWN,      /* the change may have been stored; repeating it is safe */
    CPMQ_ERR_DATABASE,     /* an operator must act: rights, a full disk, ... */
    CPMQ_ERR_IN_USE,       /* a live worker has this service name: choose another */
    CPMQ_ERR_NOT_FOUND,    /* the host has no such object */
    CPMQ_ERR_HOST          /* a host callback or a temporary file failed */
} cpmq_status;

typedef struct cpmq_error {
    cpmq_status status;
    char sqlstate[6];  /* "" unless the database gave one */
    char message[768]; /* one line; never holds a password */
} cpmq_error;

/* A few constant words for a status, such as "reservation lost". */
CPMQ_API const char *cpmq_status_text(cpmq_status status);

/*
 * Reads a duration such as "250ms", "30s", "1.5m", "4h" or "2d"; a bare number
 * counts seconds. False if it is none, or is longer than ten years.
 */
CPMQ_API bool cpmq_parse_duration(const char *text, int64_t *ms);

/* ---- Handles ---------------------------------------------------------- */

typedef struct cpmq cpmq;

/* A kind of storage: see <cpmq/sqlite.h>, <cpmq/postgres.h>, <cpmq/odbc.h>. */
typedef struct cpmq_backend cpmq_backend;

typedef enum cpmq_log_level { CPMQ_LOG_ERROR, CPMQ_LOG_WARNING, CPMQ_LOG_INFO } cpmq_log_level;

/* Given to a pool or a worker, it is called from several threads at once. */
typedef void (*cpmq_log_fn)(void *user, cpmq_log_level level, const char *text);

/* A stored setting wins over the first three, and over local_time. */
typedef struct cpmq_options {
    int max_attempts;         /* before a RETRY makes a dead letter; 100 */
    int retry_delay_ms;       /* after the first RETRY, then doubling, +-15%; 1 s */
    int max_retry_delay_ms;   /* 1 hour */
    int connect_timeout_ms;   /* for one attempt to connect; 10 s */
    int statement_timeout_ms; /* for the database to answer, or to grant a lock; 30 s */
    int recovery_timeout_ms;  /* how long a call reconnects and retries; 15 s */
    int poll_interval_ms;     /* the longest that a waiter goes without looking; 1 s */
    bool local_time;          /* write `created` in the server's local time, not UTC */
    bool strict_order;        /* never skip removed rows: see docs/concepts.md */
    const char *dialect;      /* ODBC: overrides the one that the driver reports */
    cpmq_log_fn log;          /* without one the library is silent */
    void *log_user;
    const char *schema; /* the database schema that has the tables; the login's default */
    void *reserved[7];
} cpmq_options;

/*
 * Connects, with one attempt. The backend's header says what `target` is.
 * `options` may be NULL. Whatever the result, pass *handle to cpmq_close();
 * after a failure it holds the error text.
 */
CPMQ_API cpmq_status cpmq_open(cpmq **handle, const cpmq_backend *backend, const char *target,
                               const cpmq_options *options);

/* Frees the handle. Messages that are held stay held. NULL is ignored. */
CPMQ_API void cpmq_close(cpmq *q);

/* The last failure's text and SQLSTATE, valid until the next call. `q` may be NULL. */
CPMQ_API const char *cpmq_errmsg(const cpmq *q);
CPMQ_API const char *cpmq_sqlstate(const cpmq *q);

/*
 * Creates the tables and indexes that are missing, adopts an existing
 * oscpmqueue with its rows, and upgrades an older schema. Safe to interrupt, to
 * repeat and to run concurrently. No other call needs DDL rights.
 *
 * It stores "local time" for all programs, and logs that, if the option is set
 * or the rows that it adopts plainly show local time.
 */
CPMQ_API cpmq_status cpmq_setup(cpmq *q);

/*
 * The script that cpmq_setup() runs, as constant text, or NULL if the backend
 * lacks that dialect. NULL names a backend's only dialect.
 */
CPMQ_API const char *cpmq_schema_sql(const cpmq_backend *backend, const char *dialect);

/* The part of that script that upgrades schema version `from_version`; NULL if there is none. */
CPMQ_API const char *cpmq_upgrade_sql(const cpmq_backend *backend, const char *dialect,
                                      int from_version);

/* ---- Creating --------------------------------------------------------- */

typedef struct cpmq_item {
    const char *queue;
    int32_t object_id;
    int32_t object_type;
} cpmq_item;

CPMQ_API cpmq_status cpmq_create(cpmq *q, const char *queue, int32_t object_id,
                                 int32_t object_type);

/* Stores all the items or none. A later item counts as newer. */
CPMQ_API cpmq_status cpmq_create_many(cpmq *q, const cpmq_item *items, size_t count);

/*
 * Fills in *item and returns CPMQ_OK, or returns CPMQ_EMPTY at the end. Any
 * other status cancels the create and becomes its result. The queue name must
 * stay valid until the next call.
 */
typedef cpmq_status (*cpmq_source_fn)(void *user, cpmq_item *item);

/*
 * Stores all that `source` yields or none of it, in constant memory. A
 * transaction is open meanwhile, so the source should not stall. `created`
 * may be NULL.
 */
CPMQ_API cpmq_status cpmq_create_stream(cpmq *q, cpmq_source_fn source, void *user,
                                        uint64_t *created);

typedef struct cpmq_create_options {
    bool background;  /* picked up only when no live message of the listed queues is free */
    int64_t delay_ms; /* they wait this long first; at most ten years */
    void *reserved[4];
} cpmq_create_options;

/* cpmq_create_many() and cpmq_create_stream() with options, which may be NULL. */
CPMQ_API cpmq_status cpmq_create_many_with(cpmq *q, const cpmq_item *items, size_t count,
                                           const cpmq_create_options *options);
CPMQ_API cpmq_status cpmq_create_stream_with(cpmq *q, cpmq_source_fn source, void *user,
                                             const cpmq_create_options *options, uint64_t *created);

/* ---- Picking up ------------------------------------------------------- */

/* A reserved message. It is a plain value: copy it, and dispatch it on any handle. */
typedef struct cpmq_message {
    int32_t object_id;
    int32_t object_type;
    int attempts; /* used before this delivery */
    bool suspect; /* its holders keep dying: process it with nothing else in hand */
    char guid[CPMQ_GUID_SIZE];
    char checkguid[CPMQ_GUID_SIZE]; /* this pickup's; it fences the dispatch */
    char queue[CPMQ_NAME_SIZE];
} cpmq_message;

/*
 * Reserves the newest free message in `queues`, a comma-separated list, for
 * `service`, and removes the free messages that it makes redundant. With
 * nothing free it waits up to `timeout_ms` (0: not at all; CPMQ_FOREVER: with
 * no limit), then returns CPMQ_EMPTY.
 */
CPMQ_API cpmq_status cpmq_next(cpmq *q, const char *queues, const char *service, int timeout_ms,
                               cpmq_message *message);

typedef struct cpmq_request {
    const char *queues;
    const char *service;
    int timeout_ms;
    bool exclusive; /* pass over an object while anyone holds it in the same queue */
    void *reserved[4];
} cpmq_request;

/*
 * As cpmq_next(), for up to `capacity` messages, newest first. A short batch
 * does not mean that no more are free: duplicates collapse inside it, messages
 * that have seen several crashes come in smaller batches, and a suspect one
 * comes alone.
 */
CPMQ_API cpmq_status cpmq_next_batch(cpmq *q, const cpmq_request *request, cpmq_message *messages,
                                     size_t capacity, size_t *count);

/*
 * Makes the current wait on this handle, or else the next one, return
 * CPMQ_INTERRUPTED. Safe in a signal handler and from any thread.
 */
CPMQ_API void cpmq_interrupt(cpmq *q);

typedef struct cpmq_wakeup {
    int fd; /* -1 if there is none; it may differ from call to call */
    int timeout_ms;
} cpmq_wakeup;

/*
 * cpmq_next_batch() for your own event loop: it never waits for a message, and
 * ignores request->timeout_ms. After CPMQ_EMPTY, call it again when wakeup->fd
 * is readable or wakeup->timeout_ms has passed. It queries the queue only when
 * there is cause to, so its CPMQ_EMPTY means "nothing yet".
 */
CPMQ_API cpmq_status cpmq_poll(cpmq *q, const cpmq_request *request, cpmq_message *messages,
                               size_t capacity, size_t *count, cpmq_wakeup *wakeup);

/* ---- Dispatching ------------------------------------------------------ */

#define CPMQ_REASON_OK "OK"
#define CPMQ_REASON_RETRY "RETRY"
#define CPMQ_REASON_SNOOZE "SNOOZE" /* and a duration: CPMQ_REASON_SNOOZE " 10m" */
#define CPMQ_REASON_UNAVAILABLE "UNAVAILABLE"

/*
 * Ends a reservation. CPMQ_ERR_LOST: this pickup no longer holds the message.
 *
 *     OK            removes it
 *     RETRY         brings it back after a growing delay, and uses an attempt
 *     SNOOZE 10m    brings it back after that time
 *     UNAVAILABLE   brings it back within 30 s: what the worker needs is down
 *     other text    makes it a dead letter
 *
 * Keywords match in any letter case. ": cause" may follow any but OK, and is
 * kept with the message. Of the message, only guid and checkguid are read.
 */
CPMQ_API cpmq_status cpmq_dispatch(cpmq *q, const char *service, const cpmq_message *message,
                                   const char *reason);

/* For a caller that kept only the GUID: any pickup by `service` counts as the holder. */
CPMQ_API cpmq_status cpmq_dispatch_guid(cpmq *q, const char *service, const char *guid,
                                        const char *reason);

typedef struct cpmq_outcome {
    const cpmq_message *message;
    const char *reason;
    cpmq_status status; /* out: what cpmq_dispatch() would have returned */
} cpmq_outcome;

/*
 * Dispatches each message on its own merits, and returns CPMQ_OK if every
 * status is CPMQ_OK. One invalid outcome refuses them all.
 */
CPMQ_API cpmq_status cpmq_dispatch_batch(cpmq *q, const char *service, cpmq_outcome *outcomes,
                                         size_t count);

/*
 * cpmq_dispatch_batch(), then cpmq_next_batch(). On PostgreSQL and SQLite, OK
 * outcomes and the pickup share one round trip and one commit. The result is
 * the pickup's; each outcome has its own status. `messages` may be the array
 * that the outcomes point into.
 */
CPMQ_API cpmq_status cpmq_dispatch_next(cpmq *q, const cpmq_request *request,
                                        cpmq_outcome *outcomes, size_t outcome_count,
                                        cpmq_message *messages, size_t capacity, size_t *count);

/*
 * Hands messages back unprocessed: they are free at once and have used no
 * attempt. CPMQ_ERR_LOST: some were no longer held; the others are free.
 */
CPMQ_API cpmq_status cpmq_release(cpmq *q, const char *service, const cpmq_message *messages,
                                  size_t count);

/*
 * Frees all that `service` holds; a worker calls it when it starts. Each
 * message has used an attempt, and one that keeps killing its worker becomes a
 * dead letter. `count` may be NULL. After a failure some may be free already:
 * call again.
 */
CPMQ_API cpmq_status cpmq_reset(cpmq *q, const char *service, uint64_t *count);

/* ---- Leases ----------------------------------------------------------- */

/*
 * Takes the lease on a service name, then resets the service. If it is not
 * renewed within `lease_ms` (at least 100), and then not within most of that
 * time again while the database takes writes, other handles' pickups free what
 * the service holds. A handle has at most one lease, and its own pickups and
 * waits renew it once half of `lease_ms` has passed.
 *
 * If the name is leased already, this watches the lease. Once a worker that is
 * not stopping renews it, the result is CPMQ_ERR_IN_USE. Once it ends, or its
 * process is seen to be gone, it is taken over. cpmq_interrupt() ends that wait.
 */
CPMQ_API cpmq_status cpmq_lease_acquire(cpmq *q, const char *service, int lease_ms);

/*
 * The heartbeat: call it at least every third of `lease_ms`. After
 * CPMQ_ERR_LOST, the handle refuses pickups for that service until you acquire
 * the lease again or release it.
 */
CPMQ_API cpmq_status cpmq_lease_renew(cpmq *q);

/* Ends the lease. Messages that the service still holds then stay held. */
CPMQ_API cpmq_status cpmq_lease_release(cpmq *q);

/* ---- A queue's settings ----------------------------------------------- */

/* They are stored in the database, and every program obeys a change within a second. */
typedef enum cpmq_setting {
    CPMQ_SETTING_MAX_ATTEMPTS,
    CPMQ_SETTING_RETRY_DELAY_MS,
    CPMQ_SETTING_MAX_RETRY_DELAY_MS,
    CPMQ_SETTING_MAX_CRASHES,   /* deaths of a holder that had the message alone in hand; 5 */
    CPMQ_SETTING_HOLD_LIMIT_MS, /* a hold then ends, and counts as a crash; 4 hours; 0 is off */
    CPMQ_SETTING_MIN_AGE_MS,    /* a message is picked up only once it is this old; 0 is off */
    CPMQ_SETTING_MAX_WAIT_MS,   /* half of the pickups take messages this old first; 0 is off */
    CPMQ_SETTING_EXCLUSIVE,     /* 1: every pickup passes over an object that is held; 0 */
    CPMQ_SETTING_PAUSED         /* 1: pickups find nothing; 0 */
} cpmq_setting;

#define CPMQ_UNSET INT64_MIN

typedef struct cpmq_setting_value {
    cpmq_setting setting;
    int64_t value; /* CPMQ_UNSET forgets the stored value */
} cpmq_setting_value;

/* The name that cpmqctl and the manual use, such as "min-age"; NULL past the last setting. */
CPMQ_API const char *cpmq_setting_name(cpmq_setting setting);

/* Stores all the values or none. */
CPMQ_API cpmq_status cpmq_queue_set(cpmq *q, const char *queue, const cpmq_setting_value *values,
                                    size_t count);

CPMQ_API cpmq_status cpmq_pause(cpmq *q, const char *queue);
CPMQ_API cpmq_status cpmq_resume(cpmq *q, const char *queue);

typedef struct cpmq_queue_setting {
    const char *queue;
    cpmq_setting setting;
    int64_t value; /* what this handle goes by */
    bool stored;
} cpmq_queue_setting;

typedef bool (*cpmq_setting_fn)(void *user, const cpmq_queue_setting *setting);

/* Visits each setting of `queue`, or with NULL of each queue that has a stored one. */
CPMQ_API cpmq_status cpmq_queue_settings(cpmq *q, const char *queue, cpmq_setting_fn visit,
                                         void *user);

/* Whether `created` is the server's local time or UTC. Setting it holds for all programs. */
CPMQ_API cpmq_status cpmq_get_local_time(cpmq *q, bool *local_time);
CPMQ_API cpmq_status cpmq_set_local_time(cpmq *q, bool local_time);

/* ---- Looking and tidying ---------------------------------------------- */

typedef enum cpmq_state { CPMQ_FREE, CPMQ_HELD, CPMQ_WAITING, CPMQ_DEAD } cpmq_state;

/* Stands for a time or a duration that is NULL or not known. */
#define CPMQ_NO_TIME INT64_MIN

typedef struct cpmq_queue_stats {
    const char *queue;
    uint64_t free, held, waiting, dead;
    int64_t oldest_age_ms; /* of the free messages; may be CPMQ_NO_TIME */
    uint64_t background;   /* free too, but not counted in `free` or oldest_age_ms */
    int32_t object_type;   /* with CPMQ_STATS_BY_TYPE */

    /* These are the whole queue's. Each handle adds to them about once a second. */
    bool paused;
    unsigned workers;     /* services that have asked within a minute, and have not ended */
    double rate;          /* messages completed or dead in a second, over about the last minute */
    int64_t time_left_ms; /* for the free, background and held ones; may be CPMQ_NO_TIME */
    uint64_t completed_total, retried_total, dead_total;
} cpmq_queue_stats;

typedef struct cpmq_holder {
    const char *service;
    const char *queue;
    uint64_t held;
    int64_t longest_ms;    /* CPMQ_NO_TIME if another program's pickups do not tell */
    int64_t lease_left_ms; /* negative once expired; CPMQ_NO_TIME with no lease */
    int64_t oldest_age_ms; /* of these messages; may be CPMQ_NO_TIME */
} cpmq_holder;

/* Other programs' rows may break the rules for names and GUIDs, UTF-8 included. */
typedef struct cpmq_entry {
    const char *guid;
    const char *queue;
    int32_t object_id;
    int32_t object_type;
    cpmq_state state;
    int attempts;
    int64_t created_us;  /* since 1970, on the column's clock; may be CPMQ_NO_TIME */
    int64_t due_ms;      /* since 1970, UTC: when it returns or died; else CPMQ_NO_TIME */
    const char *service; /* the holder, or the last one; NULL if free */
    const char *reason;  /* why it is dead, waits or came back; else NULL */
    bool malformed;      /* it names no object: its id or type is not a 32-bit integer */
    bool background;     /* created_us is its true time all the same */
    int crashes;
    int64_t held_since_ms; /* since 1970, UTC; CPMQ_NO_TIME unless it is held and that is known */
} cpmq_entry;

/* What keeps a message from being picked up. Of several, the first in this list is named. */
typedef enum cpmq_blocker {
    CPMQ_BLOCKER_NONE, /* it is free, and its turn will come */
    CPMQ_BLOCKER_DEAD,
    CPMQ_BLOCKER_HELD,
    CPMQ_BLOCKER_WAITING,
    CPMQ_BLOCKER_PAUSED,
    CPMQ_BLOCKER_TOO_YOUNG,   /* for min-age; the entry's due_ms is when that ends */
    CPMQ_BLOCKER_OBJECT_HELD, /* exclusive pickups pass over it until another message ends */
    CPMQ_BLOCKER_NO_WORKER,
    CPMQ_BLOCKER_BEHIND_LIVE /* it is in the background, and its queue has live messages */
} cpmq_blocker;

typedef struct cpmq_finding {
    const char *check; /* a fixed word, such as "missing-index" */
    const char *problem;
    const char *remedy;
} cpmq_finding;

/* A visitor returns false to end the visit early, which is no failure. */
typedef bool (*cpmq_stats_fn)(void *user, const cpmq_queue_stats *stats);
typedef bool (*cpmq_holder_fn)(void *user, const cpmq_holder *holder);
typedef bool (*cpmq_entry_fn)(void *user, const cpmq_entry *entry);
typedef bool (*cpmq_find_fn)(void *user, const cpmq_entry *entry, cpmq_blocker blocker);
typedef bool (*cpmq_finding_fn)(void *user, const cpmq_finding *finding);

/* Visits each queue that has messages, by name. It counts every row. */
CPMQ_API cpmq_status cpmq_stats(cpmq *q, cpmq_stats_fn visit, void *user);

enum {
    CPMQ_STATS_EMPTY_QUEUES = 1, /* also queues with no message, but settings, totals or workers */
    CPMQ_STATS_BY_TYPE = 2       /* one visit for each object type of each queue */
};

CPMQ_API cpmq_status cpmq_stats_with(cpmq *q, unsigned flags, cpmq_stats_fn visit, void *user);

/* Visits each pair of service and queue that has held messages, by name. */
CPMQ_API cpmq_status cpmq_holders(cpmq *q, cpmq_holder_fn visit, void *user);

/*
 * Visit messages in `queues` (NULL: all), newest first, reserving nothing:
 * the free, held and waiting ones, or the dead letters.
 */
CPMQ_API cpmq_status cpmq_list(cpmq *q, const char *queues, cpmq_entry_fn visit, void *user);
CPMQ_API cpmq_status cpmq_dead_list(cpmq *q, const char *queues, cpmq_entry_fn visit, void *user);

/* Visits each message for an object, in any state, by queue and then newest first. */
CPMQ_API cpmq_status cpmq_find(cpmq *q, int32_t object_id, cpmq_find_fn visit, void *user);

/*
 * Free dead letters with all their attempts restored, or delete them. `guid`
 * and `queue` each narrow the choice unless NULL. `count` may be NULL.
 */
CPMQ_API cpmq_status cpmq_dead_retry(cpmq *q, const char *guid, const char *queue, uint64_t *count);
CPMQ_API cpmq_status cpmq_dead_purge(cpmq *q, const char *guid, const char *queue, uint64_t *count);

/* Each field narrows the choice unless it is NULL. */
typedef struct cpmq_dead_filter {
    const char *guid; /* in either letter case; a malformed one as it is listed */
    const char *queue;
    const char *reason; /* text that the dead letter's reason contains */
    void *reserved[4];
} cpmq_dead_filter;

CPMQ_API cpmq_status cpmq_dead_retry_with(cpmq *q, const cpmq_dead_filter *filter, uint64_t *count);
CPMQ_API cpmq_status cpmq_dead_purge_with(cpmq *q, const cpmq_dead_filter *filter, uint64_t *count);

/* A message must match all that is set. One of the first four must be. */
typedef struct cpmq_cancel_filter {
    bool all, background, by_id, by_type;
    bool dry_run; /* only count */
    int32_t object_id, object_type;
    void *reserved[4];
} cpmq_cancel_filter;

/*
 * Deletes free and waiting messages, never held ones. Like the next call it
 * works in small steps, so after a failure *count (which may be NULL) says how
 * far it got.
 */
CPMQ_API cpmq_status cpmq_cancel(cpmq *q, const char *queue, const cpmq_cancel_filter *filter,
                                 uint64_t *count);

/* Frees the messages that wait after a RETRY or UNAVAILABLE. They keep their attempts. */
CPMQ_API cpmq_status cpmq_retry_now(cpmq *q, const char *queue, uint64_t *count);

/* Visits each thing that is wrong with the installation. It changes nothing. */
CPMQ_API cpmq_status cpmq_diagnose(cpmq *q, cpmq_finding_fn visit, void *user);

/* What one handle or worker has done since it was opened. */
typedef struct cpmq_counters {
    uint64_t created;
    uint64_t picked_up;
    uint64_t coalesced;
    uint64_t completed; /* dispatched OK */
    uint64_t retried;
    uint64_t dead_lettered;
    uint64_t released;   /* handed back */
    uint64_t recovered;  /* freed by a reset, an expired lease or the hold limit */
    uint64_t lost;       /* dispatches that came too late */
    uint64_t lost_races; /* candidates, or their objects, that another pickup got first */
    uint64_t reconnects;
    uint64_t reserved[8];
} cpmq_counters;

CPMQ_API void cpmq_get_counters(const cpmq *q, cpmq_counters *counters);

/* ---- A pool of handles ------------------------------------------------ */

typedef struct cpmq_pool cpmq_pool;

/*
 * Makes a pool of at most `size` handles (1 to 65,536), which connect when
 * first needed. Whatever the result, pass *pool to cpmq_pool_close(). `error`
 * may be NULL.
 */
CPMQ_API cpmq_status cpmq_pool_open(cpmq_pool **pool, const cpmq_backend *backend,
                                    const char *target, const cpmq_options *options, size_t size,
                                    cpmq_error *error);

/*
 * Lends a connected handle, first come first served. With none free for
 * `timeout_ms` the result is CPMQ_ERR_BUSY. After a failure *q is NULL.
 */
CPMQ_API cpmq_status cpmq_pool_acquire(cpmq_pool *pool, int timeout_ms, cpmq **q,
                                       cpmq_error *error);

/* Takes a handle back, and leaves any lease that it has to expire. A NULL handle is ignored. */
CPMQ_API void cpmq_pool_release(cpmq_pool *pool, cpmq *q);

/*
 * cpmq_create_many(), cpmq_next() without a wait, cpmq_dispatch() and
 * cpmq_dispatch_guid(), for many threads. Calls that wait at the same moment
 * share statements and a commit; a lone call goes out at once. Each returns
 * after its commit, with its own result. `error` may be NULL.
 */
CPMQ_API cpmq_status cpmq_pool_create(cpmq_pool *pool, const cpmq_item *items, size_t count,
                                      cpmq_error *error);
CPMQ_API cpmq_status cpmq_pool_next(cpmq_pool *pool, const char *queues, const char *service,
                                    cpmq_message *message, cpmq_error *error);
CPMQ_API cpmq_status cpmq_pool_dispatch(cpmq_pool *pool, const char *service,
                                        const cpmq_message *message, const char *reason,
                                        cpmq_error *error);
CPMQ_API cpmq_status cpmq_pool_dispatch_guid(cpmq_pool *pool, const char *service, const char *guid,
                                             const char *reason, cpmq_error *error);

/* Every handle must be back. NULL is ignored. */
CPMQ_API void cpmq_pool_close(cpmq_pool *pool);

/* ---- The worker runtime ----------------------------------------------- */

typedef struct cpmq_worker cpmq_worker;

/*
 * Processes one message and returns the reason to dispatch it with, which is
 * copied before this thread's next call; NULL counts as "RETRY". It runs on
 * the worker's thread number `thread`, counted from 0, with signals blocked.
 */
typedef const char *(*cpmq_handler_fn)(void *user, unsigned thread, const cpmq_message *message);

/*
 * The same for a batch: it sets reasons[i], which starts as NULL, for
 * messages[i]. All threads' batches together may have 1,000,000 messages.
 */
typedef void (*cpmq_batch_handler_fn)(void *user, unsigned thread, const cpmq_message *messages,
                                      size_t count, const char **reasons);

typedef struct cpmq_worker_config {
    const cpmq_backend *backend;
    const char *target;
    const cpmq_options *options; /* may be NULL */
    const char *queues;
    const char *service;
    cpmq_handler_fn handler;
    void *user;
    unsigned threads;   /* 1; at most 1,024 */
    unsigned max_batch; /* the most that one pickup takes; 1,000 */
    int lease_ms;       /* 30 s */
    bool drain;         /* stop once nothing is running and nothing can be picked up */
    bool allow_overlap; /* let two messages for one queue and object run at once */

    cpmq_batch_handler_fn batch_handler; /* in place of `handler` */
    unsigned batch_size;                 /* the most that a call gets; 100; at most 10,000 */
    int batch_wait_ms;                   /* for a batch to fill; 50; negative: not at all */
    int job_timeout_ms;  /* a call's messages are then retried, and its result ignored; none */
    int stop_timeout_ms; /* how long a stop waits for running calls; no limit */
    void *reserved[7 - 4 * sizeof(int) / sizeof(void *)];
} cpmq_worker_config;

/* Checks the configuration and connects. Whatever the result, pass *worker to close. */
CPMQ_API cpmq_status cpmq_worker_open(cpmq_worker **worker, const cpmq_worker_config *config);

/*
 * Takes the lease, resets the service and processes messages until it is
 * stopped; call it once. It rides out lost connections and a lost lease, and
 * fails only on what needs an operator, such as CPMQ_ERR_IN_USE.
 *
 * Once stop_timeout_ms has passed, the messages of calls that still run are
 * retried and the result is CPMQ_ERR_BUSY. Those threads live on until their
 * handler returns, and are then ignored: keep `user` valid, or end the process.
 * A draining worker gives up on a queue after five probes in a row were
 * UNAVAILABLE, also with CPMQ_ERR_BUSY.
 */
CPMQ_API cpmq_status cpmq_worker_run(cpmq_worker *worker);

/*
 * Asks cpmq_worker_run() to finish the running jobs, hand the rest back and
 * return. Safe in a signal handler, in a handler and from any thread.
 */
CPMQ_API void cpmq_worker_stop(cpmq_worker *worker);

typedef enum cpmq_stop_cause {
    CPMQ_STOP_NONE,
    CPMQ_STOP_TIME_IS_UP, /* job_timeout_ms has passed */
    CPMQ_STOP_LOST,       /* the lease or the hold has ended */
    CPMQ_STOP_STOPPING    /* the worker is stopping; a result still counts */
} cpmq_stop_cause;

/* For a handler that takes long: should the call on this thread give up? It does not block. */
CPMQ_API cpmq_stop_cause cpmq_worker_should_stop(cpmq_worker *worker, unsigned thread);

/* Safe from any thread while the worker runs. */
CPMQ_API void cpmq_worker_get_counters(cpmq_worker *worker, cpmq_counters *counters);

/* Why opening or running failed. `worker` may be NULL. */
CPMQ_API const char *cpmq_worker_errmsg(const cpmq_worker *worker);

/*
 * Not while it runs. A handler that outlived the run may still call
 * cpmq_worker_should_stop() and cpmq_worker_stop(). NULL is ignored.
 */
CPMQ_API void cpmq_worker_close(cpmq_worker *worker);

/* ---- Jobs by name (docs/jobs.md) -------------------------------------- */

typedef enum cpmq_type {
    CPMQ_TYPE_INT = 1,
    CPMQ_TYPE_BOOL,  /* 0 or 1 */
    CPMQ_TYPE_TEXT,  /* UTF-8: what you pass in. It comes out as one of the next two */
    CPMQ_TYPE_ANSI,  /* in the host's code page */
    CPMQ_TYPE_UTF16, /* UTF-16LE with no BOM, after OutputUnicode=1 */
    CPMQ_TYPE_FILE   /* an output: the path of a temporary file, as open() takes it */
} cpmq_type;

/* A parameter or an output. */
typedef struct cpmq_value {
    const char *name;
    cpmq_type type;
    int64_t number;   /* INT and BOOL */
    const char *text; /* the other types; it ends in a NUL, which UTF-16 makes two bytes */
    size_t size;      /* out: the bytes of `text` before that NUL */
} cpmq_value;

typedef struct cpmq_parameter {
    const char *name;
    cpmq_type type; /* INT, BOOL or TEXT */
    bool required;
    const char *alias; /* another name that it answers to, or NULL */
} cpmq_parameter;

typedef struct cpmq_job {
    const char *name; /* such as "std.GetNextCPMessage" */
    const char *summary;
    const cpmq_parameter *parameters;
    size_t parameter_count;
} cpmq_job;

/* The jobs, as constants: NULL past the last one, or if none has exactly that name. */
CPMQ_API const cpmq_job *cpmq_job_at(size_t index);
CPMQ_API const cpmq_job *cpmq_job_find(const char *name);

/* A job's outputs. NULL stands for none. */
typedef struct cpmq_reply cpmq_reply;

/* NULL past the last output, or if it is absent. Valid until the reply is freed. */
CPMQ_API const cpmq_value *cpmq_reply_at(const cpmq_reply *reply, size_t index);
CPMQ_API const cpmq_value *cpmq_reply_find(const cpmq_reply *reply, const char *name);

/*
 * For the object_info callback: adds an INT, BOOL or TEXT output. A failure
 * here fails the job, whatever the callback returns.
 */
CPMQ_API cpmq_status cpmq_reply_add(cpmq_reply *reply, const cpmq_value *value);

/* Also deletes the reply's temporary file: rename that first to keep it. */
CPMQ_API void cpmq_reply_free(cpmq_reply *reply);

typedef enum cpmq_rendition {
    CPMQ_RENDITION_TEXT = 1,
    CPMQ_RENDITION_PAGECOUNT,
    CPMQ_RENDITION_SLIDE
} cpmq_rendition;

/* What a job asks of the host. */
typedef struct cpmq_object_call {
    int32_t object_id;
    int32_t object_type;
    bool has_type;       /* false if std.GetCPObjectInfo came without ObjectType */
    bool full_detail;    /* std.GetCPObjectInfo: Flags is 2 */
    const char *rights;  /* std.GetCPObjectInfo: Rights, such as "RW", to check; or NULL */
    const char *service; /* std.CPRenditionChanged: ServiceName; else NULL */
    char cause[256];     /* out: why the callback failed, for cpmq_errmsg(); optional */
} cpmq_object_call;

/*
 * The server that embeds the jobs. A callback returns CPMQ_OK, or the job's
 * result: CPMQ_ERR_NOT_FOUND, CPMQ_ERR_HOST or any other CPMQ_ERR_. A job that
 * needs a callback that is NULL gives CPMQ_ERR_UNSUPPORTED.
 */
typedef struct cpmq_host {
    /* Adds the fields that apply with cpmq_reply_add(). */
    cpmq_status (*object_info)(void *user, cpmq_object_call *call, cpmq_reply *reply);

    /* Writes the metadata, and the text if there is any yet. The library closes `file`. */
    cpmq_status (*write_fulltext)(void *user, cpmq_object_call *call, FILE *file);

    /*
     * Records a new rendition; only PAGECOUNT needs it. It runs before TEXT's
     * message is created, and again if that fails and the job is repeated.
     */
    cpmq_status (*rendition_changed)(void *user, cpmq_object_call *call, cpmq_rendition rendition);

    void *user;
    const char *code_page; /* of ANSI outputs, as iconv names it; "WINDOWS-1252" */
    const char *temp_dir;  /* $TMPDIR, else /tmp */
    const char
        *queue_prefix; /* put before the name of each queue that a job creates in or works off */

    /*
     * Does the work of one SLIDE message, for std.ProcessSlideCPMessages.
     * CPMQ_ERR_NOT_FOUND makes a dead letter, and any other failure a RETRY.
     */
    cpmq_status (*process_slide)(void *user, cpmq_object_call *call);
    void *reserved[7];
} cpmq_host;

/*
 * Runs a job; its integer result is the status, so 0 is success, an empty
 * queue included. `host` may be NULL. Pass *reply to cpmq_reply_free(); after a
 * failure it is NULL. `reply` itself may be NULL for a job that has no outputs.
 */
CPMQ_API cpmq_status cpmq_job_call(cpmq *q, const cpmq_host *host, const char *name,
                                   const cpmq_value *parameters, size_t count, cpmq_reply **reply);

/* The same from any thread, by way of cpmq_pool_next() and its like. `error` may be NULL. */
CPMQ_API cpmq_status cpmq_pool_job_call(cpmq_pool *pool, const cpmq_host *host, const char *name,
                                        const cpmq_value *parameters, size_t count,
                                        cpmq_reply **reply, cpmq_error *error);

#ifdef __cplusplus
}
#endif

#endif
