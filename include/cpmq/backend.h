/*
 * For authors of backends. A backend stores and fetches. The core validates,
 * makes GUIDs, decides who won a race, and owns retries, settings, leases and
 * reconnecting.
 *
 * Storage    The queue (oscpmqueue) holds free and held messages. A message
 *            with a history also has a record (cpmq_attempt), and a waiting or
 *            dead one has only that. Leases, settings and activity each have
 *            a small table.
 * Order      Newest first: `created` descending with NULL last, then the
 *            GUID's bytes descending.
 * Arguments  They are valid, and an array has 1 to CPMQ_MAX_BATCH elements
 *            unless its comment says otherwise. Compare names exactly, whatever
 *            the column's collation. A GUID is spelled as it is stored.
 * Times      They count from 1970 on the database's clock. Those in `_ms` are
 *            UTC. Those in `_us` are values of `created`, and may be negative.
 * Visitors   After one returns false the slot sends no more, and succeeds.
 * Atomicity  Each slot takes effect wholly or not at all, and durably before
 *            it returns, unless it joins a transaction: that of begin(), or the
 *            host's on a borrowed connection.
 * Failure    Describe it with cpmq_error_set() and return its status. The core
 *            then ignores what the slot has sent.
 *            CPMQ_ERR_BUSY: nothing happened, and the core may call again.
 *            CPMQ_ERR_DISCONNECTED: the connection is lost, timed out or
 *            read-only, and the change may or may not have happened. The core
 *            closes it, opens another and finds out.
 *            CPMQ_ERR_DATABASE: waiting will not help, as with a wrong password.
 */
#ifndef CPMQ_BACKEND_H
#define CPMQ_BACKEND_H

#include <cpmq.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CPMQ_BACKEND_ABI = 2, CPMQ_SCHEMA_VERSION = 2 };

/* ---- Connections ------------------------------------------------------ */

/* The backend's own connection state. */
typedef void cpmq_conn;

/* It and all that it points to outlive the connection. */
typedef struct cpmq_endpoint {
    const char *target;          /* NULL if borrowed */
    void *borrowed;              /* the host's connection, or NULL */
    const cpmq_options *options; /* with the defaults filled in */
    cpmq_error *error;           /* where every slot reports */
} cpmq_endpoint;

/* What open() may say of a connection. */
enum {
    /* The core calls migrate() unasked, unless the connection is borrowed. */
    CPMQ_TRAIT_EMBEDDED = 1,
    /* begin() shuts all other writers out, so the core makes a pickup one transaction. */
    CPMQ_TRAIT_SINGLE_WRITER = 2,
    /* Removed rows slow a search down for a time, so the core steers searches around them. */
    CPMQ_TRAIT_KEEPS_REMOVED_ROWS = 4,
    /* claim() is a whole pickup: see there. */
    CPMQ_TRAIT_FULL_CLAIM = 8,
    /* With KEEPS_REMOVED_ROWS: a search reads on past a range's end, up to a row not removed. */
    CPMQ_TRAIT_OVERRUNS_RANGES = 16
};

typedef struct cpmq_schema {
    int version;     /* 0 if none is stored */
    int compatible;  /* the oldest schema version whose libraries may work here */
    bool incomplete; /* the version is CPMQ_SCHEMA_VERSION, but a table is missing */
} cpmq_schema;

/* ---- Messages --------------------------------------------------------- */

/* A message as it is stored. What a slot need not fill is zero. */
typedef struct cpmq_row {
    /* Every slot fills these. */
    const char *guid;
    const char *queue; /* a NULL name is "" */
    int32_t object_id;
    int32_t object_type;
    bool malformed;     /* its id or type is not a 32-bit integer */
    int64_t created_us; /* CPMQ_NO_TIME for NULL */

    /* The reservation. */
    cpmq_state state;
    const char *service;   /* the holder, or of a waiting or dead message the last; or NULL */
    const char *checkguid; /* NULL if the column is */

    /* The counts in its record. */
    int attempts, crashes, suspicion;

    /* The rest of its record. */
    bool snoozed;       /* it waits after a SNOOZE or a delayed create */
    int64_t due_ms;     /* when a waiting one returns, or a dead one died */
    const char *reason; /* may be NULL */

    bool only_copy; /* optional: no other free row has its queue, id and type */
} cpmq_row;

typedef struct cpmq_sink {
    bool (*row)(void *user, const cpmq_row *row);
    void *user;
} cpmq_sink;

typedef struct cpmq_new_row {
    char guid[CPMQ_GUID_SIZE];
    cpmq_item item;
} cpmq_new_row;

typedef struct cpmq_insertion {
    const cpmq_new_row *rows;
    size_t count;
    bool local_time;     /* `created` is the server's local time, not UTC */
    int64_t backdate_us; /* and is set back by this much */
    int64_t delay_ms;    /* if not 0, they are only records: waiting, snoozed, with counts of 0 */
} cpmq_insertion;

typedef struct cpmq_queue_names {
    const char *const *names;
    size_t count; /* at most CPMQ_MAX_QUEUES */
} cpmq_queue_names;

/* ---- Picking up ------------------------------------------------------- */

/* A place in the order. With the GUID "" it lies after all the rows of its time. */
typedef struct cpmq_position {
    int64_t created_us;
    char guid[CPMQ_GUID_SIZE];
} cpmq_position;

/* A part of one queue. Its bounds lie between these two, the years 1753 and 9999. */
#define CPMQ_EARLIEST_US INT64_C(-6847804800000000)
#define CPMQ_LATEST_US INT64_C(253402214400000000)

typedef struct cpmq_range {
    const char *queue;
    cpmq_position first; /* rows at or after this place in the order */
    int64_t after_us;    /* that were created later than this */
} cpmq_range;

typedef enum cpmq_scan {
    CPMQ_SCAN_QUEUES, /* the newest rows of each range's queue; ignore the bounds */
    CPMQ_SCAN_NEWEST, /* the newest rows within the bounds */
    CPMQ_SCAN_OLDEST, /* the oldest rows within the bounds */
    CPMQ_SCAN_UNDATED /* rows of each range's queue whose `created` is NULL; ignore the bounds */
} cpmq_scan;

enum { CPMQ_MAX_RANGES = 4 * CPMQ_MAX_QUEUES };

/* Which free rows a pickup wants. Pass over a row whose GUID exceeds 32 bytes. */
typedef struct cpmq_search {
    cpmq_scan scan;
    const cpmq_range *ranges; /* disjoint; those of one queue stand together, newest first */
    size_t count;             /* at most CPMQ_MAX_RANGES */
    size_t limit;             /* of all the ranges together */
    bool exclusive;           /* pass over a row if a held one has its queue, id and type */
    bool may_miss;            /* if it finds nothing, the core searches again without this */
} cpmq_search;

/* Where the free rows of each queue begin, below a ceiling. */
typedef struct cpmq_first_free {
    cpmq_queue_names queues;
    int64_t ceiling_us;
    int max_age_ms; /* the answer may be as of that long before the call */

    /*
     * Out. places[i] is the newest free row of queue i created at or before the
     * ceiling; if there is none, its created_us is CPMQ_NO_TIME.
     */
    cpmq_position *places;
    int age_ms; /* starts at 0 */
} cpmq_first_free;

typedef struct cpmq_lock {
    const char *guid;
    const char *service;
} cpmq_lock;

/* ---- Ending reservations ---------------------------------------------- */

typedef enum cpmq_action {
    CPMQ_ACTION_REMOVE,  /* delete it from the queue */
    CPMQ_ACTION_RELEASE, /* free it: lock_service and checkguid become NULL */
    CPMQ_ACTION_RECOVER, /* free it, and write its record */
    CPMQ_ACTION_WAIT,    /* move it to its record, due after delay_ms */
    CPMQ_ACTION_DEAD     /* move it to its record, as a dead letter */
} cpmq_action;

typedef struct cpmq_reservation {
    const char *guid;
    const char *service;
    const char *checkguid; /* NULL: whatever the row has */

    /* For an action that writes the record. */
    int attempts, crashes, suspicion;
    bool snoozed;
    int64_t delay_ms;
    const char *reason; /* may be NULL */
} cpmq_reservation;

/* One action for those of the rows that their service holds under their checkguid. */
typedef struct cpmq_settlement {
    cpmq_action action;
    const cpmq_reservation *reservations; /* sorted by GUID; none stands twice */
    size_t count;
    bool no_wait; /* pass over a row that another transaction has locked */

    /*
     * Call it for each row that the action applies to. Only CPMQ_ACTION_REMOVE
     * needs the row's queue, and whether it has a record, which may stay.
     */
    void (*settled)(void *user, size_t index, const char *queue, bool has_record);
    void *user;
} cpmq_settlement;

/* The work of claim(). */
typedef struct cpmq_claim {
    cpmq_search search; /* CPMQ_SCAN_QUEUES or CPMQ_SCAN_NEWEST */
    const char *checkguid;
    const char *const *services; /* one for all rows; or search.limit, and each gets one row */
    size_t service_count;

    /* Only with CPMQ_TRAIT_FULL_CLAIM. */
    const cpmq_settlement *completed; /* with CPMQ_ACTION_REMOVE; or NULL */
    uint64_t coalesced;               /* out */
} cpmq_claim;

/* ---- Selecting and moving --------------------------------------------- */

/* Each comment names the filter's fields that count, the rows, and what else to fill. */
typedef enum cpmq_selection {
    /* guids, to_settle: those that are in the queue, with reservation, counts and only_copy. */
    CPMQ_SELECT_GUIDS,
    /* service: the rows that it holds, or with NULL that anyone does; reservation and counts. */
    CPMQ_SELECT_HELD,
    /*
     * guids, checkguid, limit: for each that is held under the checkguid, the
     * free rows with its queue, id and type. The test and the reading must be
     * one statement.
     */
    CPMQ_SELECT_DUPLICATES,
    /* object_ids, checkguid: the rows with those ids that are held under another checkguid. */
    CPMQ_SELECT_CONFLICTS,
    /* object_ids, of which there is one: its messages in every state, with all fields. */
    CPMQ_SELECT_OBJECT,
    /* limit: the waiting messages that are due, the earliest first. */
    CPMQ_SELECT_DUE,

    /*
     * from, limit, queue: a page, in the order of the table's key, that starts at
     * the GUID `from`, or with "" at the first. A NULL queue matches all.
     */
    CPMQ_SELECT_FREE_PAGE,
    CPMQ_SELECT_WAITING_PAGE, /* with all fields */
    CPMQ_SELECT_DEAD_PAGE,    /* with all fields */
    CPMQ_SELECT_RECORD_PAGE,  /* the records of messages that are neither waiting nor dead */

    /* queues, of which none means all: in order, with all fields, in bounded memory. */
    CPMQ_SELECT_LIST,     /* the free, held and waiting messages */
    CPMQ_SELECT_DEAD_LIST /* the dead letters */
} cpmq_selection;

typedef struct cpmq_filter {
    cpmq_selection selection;
    const char *const *guids;
    const int32_t *object_ids;
    size_t count; /* of either array */
    size_t limit;
    const char *service, *checkguid, *queue, *from;
    cpmq_queue_names queues;
    bool to_settle; /* see the rows as settle() will, past any snapshot of the host's */
} cpmq_filter;

/*
 * Each applies to those of the messages that are in the state that it names. A
 * requeued message is free, with its `created`; one whose GUID is in the queue
 * already stays as it is there.
 */
typedef enum cpmq_move {
    CPMQ_DELETE_FREE,     /* its record may stay */
    CPMQ_DELETE_WAITING,  /* with its record */
    CPMQ_DELETE_DEAD,     /* with its record */
    CPMQ_DELETE_ORPHAN,   /* a record that is neither waiting, dead nor in the queue */
    CPMQ_REQUEUE_DUE,     /* waiting and due; pass over a locked one; the record stays */
    CPMQ_REQUEUE_WAITING, /* the same, due or not */
    CPMQ_REQUEUE_DEAD     /* the record is deleted */
} cpmq_move;

typedef struct cpmq_count_query {
    bool by_type;
    int64_t background_from_us, background_until_us; /* from <= `created` < until */
} cpmq_count_query;

/* Some messages that have the first four fields in common. The core adds up repeats. */
typedef struct cpmq_count {
    const char *queue;
    cpmq_state state;
    bool background;     /* of free ones */
    int32_t object_type; /* if asked for; 0 if it is no 32-bit integer */
    uint64_t count;
    int64_t oldest_us, newest_us; /* `created`, of free ones; may be CPMQ_NO_TIME */
} cpmq_count;

typedef bool (*cpmq_count_fn)(void *user, const cpmq_count *count);

/* The database's clock, and when there will be something to do. */
typedef struct cpmq_deadlines {
    int64_t now_ms;
    int64_t created_us,
        local_created_us;   /* what insert() writes now, without and with local_time */
    int64_t next_due_ms;    /* of the waiting messages, or CPMQ_NO_TIME */
    int64_t next_expiry_ms; /* of the leases, or CPMQ_NO_TIME */
} cpmq_deadlines;

/* ---- Leases, settings and activity ------------------------------------ */

typedef struct cpmq_lease {
    const char *service;
    const char *owner; /* ASCII, at most 128 bytes */
    int64_t expires_ms;
    int64_t left_ms; /* expires_ms less the database's clock */
    int duration_ms;
    int missed; /* how often others have found it expired since it was renewed */
    bool stopping;
} cpmq_lease;

typedef bool (*cpmq_lease_fn)(void *user, const cpmq_lease *lease);

/* A compare-and-swap. A mismatch is no failure: the core reads the lease back. */
typedef struct cpmq_lease_swap {
    const char *service;
    const char *old_owner;  /* NULL: insert, if the service has no lease */
    int64_t old_expires_ms; /* must match too, unless it is CPMQ_NO_TIME */
    const cpmq_lease *next; /* it expires after its left_ms; NULL: delete */
} cpmq_lease_swap;

/* The key is the queue and the name, which is ASCII of at most 32 bytes. */
typedef struct cpmq_stored_setting {
    const char *queue;
    const char *name;
    int64_t value; /* in a change, CPMQ_UNSET deletes it */
} cpmq_stored_setting;

typedef bool (*cpmq_stored_setting_fn)(void *user, const cpmq_stored_setting *setting);

/* What a service did in a queue. Rows are added and taken, and never changed. */
typedef struct cpmq_activity {
    const char *guid; /* the key */
    const char *queue;
    const char *service; /* may be NULL */
    bool leased;
    int64_t time_ms;
    int64_t completed, retried, dead;
} cpmq_activity;

typedef bool (*cpmq_activity_fn)(void *user, const cpmq_activity *activity);

/* One of three things: with rows it adds them, else it takes rows, else it reads them all. */
typedef struct cpmq_activity_request {
    const cpmq_activity *rows;
    size_t count;
    /* Unless 0: delete and visit up to `limit` rows that are older, oldest first, and not locked.
     */
    int64_t take_before_ms;
    size_t limit;
    bool no_wait; /* a single writer gives CPMQ_ERR_BUSY rather than wait for its lock */
    cpmq_activity_fn visit;
    void *user;
} cpmq_activity_request;

/* ---- The vtable ------------------------------------------------------- */

struct cpmq_backend {
    size_t abi; /* CPMQ_BACKEND_ABI */
    const char *name;

    /* ---- Required ---- */

    /* Must succeed without a schema. After a failure there is nothing to close. */
    cpmq_status (*open)(const cpmq_endpoint *endpoint, cpmq_conn **conn, unsigned *traits);
    /* `inherited`: this is a forked child, so nothing may reach the database. */
    void (*close)(cpmq_conn *conn, bool inherited);

    /*
     * Reads the stored version before all else, and gives CPMQ_ERR_SCHEMA for
     * tables that cannot be used. A busy handle asks every second, so make costly
     * checks once. No slot after migrate() runs before this has passed.
     */
    cpmq_status (*version)(cpmq_conn *conn, cpmq_schema *schema);
    /*
     * Brings the schema to CPMQ_SCHEMA_VERSION, and creates what is missing from
     * it. See cpmq_setup(). It is not bound by the statement time limit.
     */
    cpmq_status (*migrate)(cpmq_conn *conn);

    /*
     * Inside the host's transaction these are a savepoint. A failed commit rolls
     * back. The core does not nest them. A write between them may report its
     * failure only at a later slot, or at end().
     */
    cpmq_status (*begin)(cpmq_conn *conn);
    cpmq_status (*end)(cpmq_conn *conn, bool commit);

    cpmq_status (*insert)(cpmq_conn *conn, const cpmq_insertion *insertion);

    /* Sends the free rows that the search wants, in any order; more do no harm. */
    cpmq_status (*candidates)(cpmq_conn *conn, const cpmq_search *search, const cpmq_sink *sink);

    /* UPDATE ... SET lock_service, checkguid WHERE lock_service IS NULL. */
    cpmq_status (*lock)(cpmq_conn *conn, const char *checkguid, const cpmq_lock *locks,
                        size_t count);

    cpmq_status (*settle)(cpmq_conn *conn, const cpmq_settlement *settlement);

    /* Each selection but the lists is served by an index. */
    cpmq_status (*select)(cpmq_conn *conn, const cpmq_filter *filter, const cpmq_sink *sink);

    cpmq_status (*move)(cpmq_conn *conn, cpmq_move move, const char *const *guids, size_t count,
                        uint64_t *moved);

    cpmq_status (*count)(cpmq_conn *conn, const cpmq_count_query *query, cpmq_count_fn visit,
                         void *user);

    /* Must not slow down with the number of messages. */
    cpmq_status (*deadlines)(cpmq_conn *conn, cpmq_deadlines *deadlines);

    /* Visits the lease of `service`, or with NULL every lease. */
    cpmq_status (*leases)(cpmq_conn *conn, const char *service, cpmq_lease_fn visit, void *user);
    cpmq_status (*swap_lease)(cpmq_conn *conn, const cpmq_lease_swap *swap);

    /* Stores the changes, of which there may be none, and then visits every setting. */
    cpmq_status (*settings)(cpmq_conn *conn, const cpmq_stored_setting *changes, size_t count,
                            cpmq_stored_setting_fn visit, void *user);

    cpmq_status (*activity)(cpmq_conn *conn, const cpmq_activity_request *request);

    /* ---- Optional: NULL where there is none ---- */

    /*
     * candidates(), lock() and CPMQ_SELECT_GUIDS in one round trip, passing over
     * rows that others are locking. It sends what it reserved. If that is
     * nothing, the core uses those three. CPMQ_ERR_UNSUPPORTED, with no text,
     * declines.
     *
     * With CPMQ_TRAIT_FULL_CLAIM it never declines, and in one transaction it
     * settles `completed`, reserves the newest row of each object among the
     * `limit` newest, and deletes the older free rows of those objects. A row
     * whose GUID is not 32 hex digits is nobody's duplicate, and a live row is
     * never deleted for a background one, which is dated 1920 to 1969. Sending
     * nothing then means that nothing is free, unless the search may miss.
     */
    cpmq_status (*claim)(cpmq_conn *conn, cpmq_claim *claim, const cpmq_sink *sink);

    /* Goes with CPMQ_TRAIT_KEEPS_REMOVED_ROWS, to share the answer. Else candidates() serves. */
    cpmq_status (*first_free)(cpmq_conn *conn, cpmq_first_free *query);

    /*
     * Starts watching these queues, or with NULL stops. Sets *fd to what
     * becomes readable on a change, or to -1 if changed() is cheap enough to
     * be polled instead. After CPMQ_ERR_UNSUPPORTED the core polls the queue.
     * A change is a message that becomes free or starts waiting, or a setting.
     */
    cpmq_status (*watch)(cpmq_conn *conn, const cpmq_queue_names *queues, int *fd);
    /* Goes with watch(). Without blocking: may anything have changed since the last call? */
    cpmq_status (*changed)(cpmq_conn *conn, bool *changed);

    /*
     * Visits what only the backend can see for cpmq_diagnose(), such as a missing
     * index or right. It runs even if version() fails for want of a right.
     */
    cpmq_status (*inspect)(cpmq_conn *conn, cpmq_finding_fn visit, void *user);

    /* See cpmq_upgrade_sql(). */
    const char *(*schema_sql)(const char *dialect, int from_version);

    /* Later slots come out of this, since programs are linked with the vtable's size. */
    void *reserved[23];
};

/* Fills in *error as one line of valid UTF-8, and returns `status`. `sqlstate` may be NULL. */
CPMQ_API cpmq_status cpmq_error_set(cpmq_error *error, cpmq_status status, const char *sqlstate,
                                    const char *format, ...) __attribute__((format(printf, 4, 5)));

/*
 * cpmq_open() on the host's own connection, for a backend's typed wrapper.
 * The core never reconnects such a handle and never repeats a failed call,
 * since the failure may have ended the host's transaction. Leases and
 * cpmq_request.exclusive need commits of their own, and are unsupported.
 */
CPMQ_API cpmq_status cpmq_borrow(cpmq **handle, const cpmq_backend *backend, void *connection,
                                 const cpmq_options *options);

#ifdef __cplusplus
}
#endif

#endif
