/*
 * The slots that change messages. One that takes several statements first locks
 * its rows with a read. That read tells which rows change, where row counts
 * cannot be trusted.
 */
#include "changes.h"
#include "run.h"
#include "slots.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool same(const char *a, const char *b)
{
    return a && b && (a == b || strcmp(a, b) == 0);
}

/* ---- Creating and locking ---- */

static void read_new_row(const void *element, sql_args *row)
{
    const cpmq_new_row *message = element;

    row->guid = message->guid;
    row->queue = message->item.queue;
    row->id = message->item.object_id;
    row->type = message->item.object_type;
}

sql_args cpmq_sql_insertion_args(const cpmq_insertion *insertion)
{
    return (sql_args){.rows = ROWS_OF(insertion->rows, insertion->count, read_new_row),
                      .local_time = insertion->local_time,
                      .backdate_us = insertion->backdate_us,
                      .delay_ms = insertion->delay_ms};
}

cpmq_status cpmq_sql_insert(cpmq_conn *opaque, const cpmq_insertion *insertion)
{
    sql_conn *conn = opaque;
    sql_args args = cpmq_sql_insertion_args(insertion);
    sql_statement statement = insertion->delay_ms ? STMT_INSERT_DELAYED : STMT_INSERT;

    if (!conn->driver->wake)
        return cpmq_sql_change(conn, statement, &args, NULL, NULL);

    cpmq_status status = cpmq_sql_begin(conn);
    if (status != CPMQ_OK)
        return status;
    status = cpmq_sql_change(conn, statement, &args, NULL, NULL);
    return cpmq_sql_finish_and_wake(conn, status, args.rows);
}

static void read_lock(const void *element, sql_args *row)
{
    const cpmq_lock *lock = element;

    row->guid = lock->guid;
    row->service = lock->service;
}

cpmq_status cpmq_sql_lock(cpmq_conn *conn, const char *checkguid, const cpmq_lock *locks,
                          size_t count)
{
    sql_args args = {.rows = ROWS_OF(locks, count, read_lock),
                     .checkguid = checkguid,
                     .service = locks[0].service};

    for (size_t i = 1; i < count; i++)
        if (!same(locks[i].service, args.service))
            args.service = NULL;
    return cpmq_sql_change(conn, STMT_LOCK, &args, NULL, NULL);
}

/* ---- Ending reservations ---- */

enum { SETTLED_GUID, SETTLED_QUEUE, SETTLED_HAS_RECORD, SETTLED_SERVICE, SETTLED_CHECKGUID };

typedef struct settling {
    const cpmq_settlement *settlement;
    const cpmq_reservation **held; /* those that the action applies to */
    size_t held_count;
} settling;

static void read_reservation(const void *element, sql_args *row)
{
    const cpmq_reservation *reservation = element;

    row->guid = reservation->guid;
    row->service = reservation->service;
    row->checkguid = reservation->checkguid;
    row->attempts = reservation->attempts;
    row->crashes = reservation->crashes;
    row->suspicion = reservation->suspicion;
    row->snoozed = reservation->snoozed;
    row->delay_ms = reservation->delay_ms;
    row->reason = reservation->reason;
}

static void read_held(const void *element, sql_args *row)
{
    read_reservation(*(const cpmq_reservation *const *)element, row);
}

static int compare_guid(const void *guid, const void *reservation)
{
    return strcmp(guid, ((const cpmq_reservation *)reservation)->guid);
}

static const cpmq_reservation *reservation_of(const cpmq_settlement *s, sql_column *columns)
{
    return bsearch(cpmq_sql_text(&columns[SETTLED_GUID], ""), s->reservations, s->count,
                   sizeof *s->reservations, compare_guid);
}

bool cpmq_sql_report_settled(void *settlement, sql_column *columns)
{
    const cpmq_settlement *s = settlement;
    const cpmq_reservation *reservation = reservation_of(s, columns);

    /* An adopted table's collation may have matched the GUID in another letter case. */
    for (size_t i = 0; !reservation && i < s->count; i++)
        if (strcasecmp(s->reservations[i].guid, cpmq_sql_text(&columns[SETTLED_GUID], "")) == 0)
            reservation = &s->reservations[i];
    if (reservation)
        s->settled(s->user, (size_t)(reservation - s->reservations),
                   cpmq_sql_text(&columns[SETTLED_QUEUE], ""),
                   cpmq_sql_integer(&columns[SETTLED_HAS_RECORD], 0));
    return true;
}

static bool keep_if_held(void *user, sql_column *columns)
{
    settling *s = user;
    const cpmq_reservation *r = reservation_of(s->settlement, columns);

    if (!r || s->held_count == s->settlement->count ||
        !same(r->service, cpmq_sql_text(&columns[SETTLED_SERVICE], NULL)) ||
        (r->checkguid && !same(r->checkguid, cpmq_sql_text(&columns[SETTLED_CHECKGUID], NULL))))
        return true;
    s->held[s->held_count++] = r;
    return cpmq_sql_report_settled((void *)s->settlement, columns);
}

static cpmq_status lock_and_settle(sql_conn *conn, settling *s, sql_args *args)
{
    static const char *const record_states[] = {[CPMQ_ACTION_RECOVER] = "queued",
                                                [CPMQ_ACTION_WAIT] = "waiting",
                                                [CPMQ_ACTION_DEAD] = "dead"};
    cpmq_action action = s->settlement->action;
    bool stays = action == CPMQ_ACTION_RELEASE || action == CPMQ_ACTION_RECOVER;
    cpmq_status status = cpmq_sql_begin(conn);

    if (status != CPMQ_OK)
        return status;
    status = cpmq_sql_query(conn, STMT_LOCK_RESERVATIONS, args, keep_if_held, s);
    if (status != CPMQ_OK || s->held_count == 0)
        return cpmq_sql_finish(conn, status);

    args->rows = (sql_rows){s->held, s->held_count, sizeof(const cpmq_reservation *), read_held};
    args->state = record_states[action];
    if (args->state)
        status = cpmq_sql_change(conn, STMT_WRITE_RECORDS, args, NULL, NULL);
    if (status == CPMQ_OK)
        status = cpmq_sql_change(conn, stays ? STMT_RELEASE : STMT_REMOVE, args, NULL, NULL);
    if (stays || action == CPMQ_ACTION_WAIT)
        return cpmq_sql_finish_and_wake(conn, status, (sql_rows){0});
    return cpmq_sql_finish(conn, status);
}

static bool agree(const char *a, const char *b)
{
    return a == b || same(a, b);
}

bool cpmq_sql_settlement_args(const sql_conn *conn, const cpmq_settlement *settlement,
                              sql_args *args)
{
    const sql_template *complete = conn->dialect->statements[STMT_COMPLETE];
    const cpmq_reservation *all = settlement->reservations;
    size_t unfenced = 0;

    *args = (sql_args){.rows = ROWS_OF(all, settlement->count, read_reservation),
                       .service = all->service,
                       .checkguid = all->checkguid,
                       .no_wait = settlement->no_wait,
                       .unfenced = !all->checkguid};
    for (const cpmq_reservation *r = all; r < all + settlement->count; r++) {
        unfenced += !r->checkguid;
        if (!same(r->service, args->service) || !agree(r->checkguid, args->checkguid))
            args->service = args->checkguid = NULL;
    }

    uint64_t cases = (args->no_wait ? IF_NO_WAIT : 0) | (args->unfenced ? IF_UNFENCED : 0);
    return settlement->action == CPMQ_ACTION_REMOVE && complete &&
           (complete->conditions & cases) == cases &&
           (unfenced == 0 || unfenced == settlement->count);
}

cpmq_status cpmq_sql_settle(cpmq_conn *conn, const cpmq_settlement *settlement)
{
    sql_args args;

    if (cpmq_sql_settlement_args(conn, settlement, &args))
        return cpmq_sql_change(conn, STMT_COMPLETE, &args, cpmq_sql_report_settled,
                               (void *)settlement);

    settling s = {settlement, calloc(settlement->count, sizeof(const cpmq_reservation *)), 0};
    cpmq_status status = s.held ? lock_and_settle(conn, &s, &args) : cpmq_sql_no_memory(conn);
    free(s.held);
    return status;
}

/* ---- Moving ---- */

static cpmq_status requeue(sql_conn *conn, const sql_args *args, sql_statement for_records,
                           uint64_t *moved)
{
    sql_guid_list locked = {0};
    cpmq_status status = cpmq_sql_begin(conn);

    if (status != CPMQ_OK)
        return status;
    status = cpmq_sql_query(conn, STMT_LOCK_RECORDS, args, cpmq_sql_collect_guid, &locked);
    if (status == CPMQ_OK)
        status = cpmq_sql_change_listed(conn, STMT_REQUEUE, *args, &locked);
    if (status == CPMQ_OK)
        status = cpmq_sql_change_listed(conn, for_records, *args, &locked);
    *moved = locked.count;
    cpmq_sql_free_guids(&locked);
    return *moved ? cpmq_sql_finish_and_wake(conn, status, (sql_rows){0})
                  : cpmq_sql_finish(conn, status);
}

cpmq_status cpmq_sql_move(cpmq_conn *opaque, cpmq_move move, const char *const *guids, size_t count,
                          uint64_t *moved)
{
    static const struct {
        bool requeues;
        sql_statement statement;
        const char *state;
    } moves[] = {
        [CPMQ_DELETE_FREE] = {false, STMT_DELETE_FREE, NULL},
        [CPMQ_DELETE_WAITING] = {false, STMT_DELETE_RECORDS, "waiting"},
        [CPMQ_DELETE_DEAD] = {false, STMT_DELETE_RECORDS, "dead"},
        [CPMQ_DELETE_ORPHAN] = {false, STMT_DELETE_ORPHANS, NULL},
        [CPMQ_REQUEUE_DUE] = {true, STMT_MARK_QUEUED, "waiting"},
        [CPMQ_REQUEUE_WAITING] = {true, STMT_MARK_QUEUED, "waiting"},
        [CPMQ_REQUEUE_DEAD] = {true, STMT_DELETE_RECORDS, "dead"},
    };
    sql_conn *conn = opaque;
    sql_args args = {.rows = ROWS_OF(guids, count, cpmq_sql_read_guid),
                     .state = moves[move].state,
                     .due = move == CPMQ_REQUEUE_DUE,
                     .no_wait = move == CPMQ_REQUEUE_DUE};

    if (moves[move].requeues)
        return requeue(conn, &args, moves[move].statement, moved);

    cpmq_status status = cpmq_sql_change(conn, moves[move].statement, &args, NULL, NULL);
    *moved = status == CPMQ_OK ? (uint64_t)conn->changed : 0;
    return status;
}
