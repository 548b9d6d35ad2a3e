/* What a handle remembers between calls. Each part names the file that looks after it. */
#ifndef CPMQ_DB_STATE_H
#define CPMQ_DB_STATE_H

#include <cpmq/backend.h>

#include "../base/array.h"
#include "../base/owner.h"
#include "../base/validate.h"

/* db/settings.c */
typedef struct cpmq_settings {
    cpmq_array queues; /* of cpmq_queue_values, by name */
    bool has_local_time, local_time;
    uint64_t digest; /* changes with them */
} cpmq_settings;

/* queue/lease.c: this handle's own lease. */
typedef struct cpmq_own_lease {
    bool taken, lost;
    bool stopping; /* the next renewal tells a successor to wait */
    int duration_ms;
    int64_t renewed_ms; /* on this process's clock, before the database was asked */
    char service[CPMQ_NAME_SIZE];
    char owner[CPMQ_OWNER_SIZE];
    char attempted_owner[CPMQ_OWNER_SIZE]; /* what an acquire that failed may have stored */
} cpmq_own_lease;

/* queue/unconfirmed.c */
typedef struct cpmq_unconfirmed_claim {
    char checkguid[CPMQ_GUID_SIZE];
    bool swept; /* at least once */
    int64_t watch_until_ms;
} cpmq_unconfirmed_claim;

enum { CPMQ_MAX_UNCONFIRMED = 64 };

typedef struct cpmq_unconfirmed {
    size_t count;
    cpmq_unconfirmed_claim oldest_first[CPMQ_MAX_UNCONFIRMED];
} cpmq_unconfirmed;

/* queue/activity.c */
typedef struct cpmq_activity_log {
    cpmq_array unwritten;
    int64_t since_ms; /* of the oldest of those */
    int64_t next_ms;  /* no write comes sooner, unless it is asked for */
    struct {
        uint64_t hash; /* of a service and its queues */
        int64_t until_ms;
    } reported[256];
} cpmq_activity_log;

/* queue/wait.c */
typedef struct cpmq_wait {
    bool idle; /* the last look found nothing, and there has been no cause for another */
    bool exclusive;
    bool watching, cannot_watch;
    int fd;
    int pause_ms;
    int64_t look_ms;
} cpmq_wait;

/* queue/maintenance.c. The times are this process's unless they say otherwise. */
typedef struct cpmq_maintenance {
    int64_t due_ms;   /* when a pickup next does it */
    int64_t event_ms; /* when a message, lease or hold is next known to fall due */
    int64_t check_holds_db_ms;
    uint64_t check_holds_digest; /* the settings that that time goes by */
    int64_t orphans_ms;
} cpmq_maintenance;

/* All that a connection has taught. The next one may reach another server, so it starts as zero. */
typedef struct cpmq_session {
    int64_t checked_until_ms; /* db/schema_check.c; 0 until the schema has passed */
    unsigned depth;           /* db/connection.c: of transactions */

    cpmq_deadlines deadlines; /* db/db_clock.c */
    int64_t deadlines_read_us;

    cpmq_wait wait;
    cpmq_maintenance maintenance;
    cpmq_array scan_hints; /* queue/scan_hint.c */
} cpmq_session;

/* queue/search.c and queue/pickup.c: about the last pickups. */
typedef struct cpmq_recent {
    cpmq_queue_list queues;
    int64_t searched_us;        /* what `created` would have been when the last one began */
    bool flowing;               /* it found messages */
    int64_t found_ms;           /* when one last did, or the queues were first listed */
    size_t duplicates;          /* how many it removed for each message */
    size_t batch_limit;         /* among suspects; else 0 */
    bool overdue_turn;          /* max-wait: this pickup takes the oldest */
    bool below_background;      /* live rows are known to lie there */
    int64_t conflicts_until_ms; /* it met an object that another pickup held, and expects more */
    int64_t none_below_until_ms, none_overdue_until_ms;
    int64_t overdue_from_us, overdue_from_until_ms; /* where the last such pickup got to */
} cpmq_recent;

#endif
