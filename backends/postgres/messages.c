/* Creating and picking up, each in one round trip. */
#include "../sql/run.h"
#include "../sql/slots.h"
#include "../sql/values.h"
#include "driver.h"
#include "slots.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_one_queue(const cpmq_insertion *insertion)
{
    for (size_t i = 1; i < insertion->count; i++)
        if (strcmp(insertion->rows[i].item.queue, insertion->rows->item.queue) != 0)
            return false;
    return true;
}

cpmq_status cpmq_pg_insert(cpmq_conn *conn, const cpmq_insertion *insertion)
{
    if (insertion->delay_ms != 0 || !has_one_queue(insertion))
        return cpmq_sql_insert(conn, insertion);

    sql_args args = cpmq_sql_insertion_args(insertion);
    args.queue = insertion->rows->item.queue;
    if (insertion->count == 1) {
        cpmq_pg_add(conn, STMT_INSERT_ONE, &args, NULL, NULL);
    } else {
        cpmq_pg_add(conn, STMT_INSERT_INTO_QUEUE, &args, NULL, NULL);
        cpmq_pg_add(conn, STMT_WAKE_QUEUE, &args, NULL, NULL);
    }
    return cpmq_pg_run(conn);
}

/* ---- Claiming ---- */

enum {
    FULL_CLAIMS = 16, /* after a row with duplicates or a record, so many expect more of its kind */
    MANY_ROWS = 17
};

typedef struct claiming {
    pg_session *pg;
    cpmq_claim *claim;
    cpmq_sink sink;
    bool reserved;
} claiming;

static bool send_reserved(void *user, sql_column *columns)
{
    enum { COLUMN_COALESCED = COLUMN_SUSPICION + 1 };
    claiming *it = user;

    it->reserved = true;
    it->claim->coalesced = (uint64_t)cpmq_sql_integer(&columns[COLUMN_COALESCED], 0);
    if (it->claim->coalesced > 0 || columns[COLUMN_ATTEMPTS].is_number)
        it->pg->full_claims_left = FULL_CLAIMS;
    columns[COLUMN_COALESCED] = (sql_column){0};
    return cpmq_sql_send(&it->sink, columns);
}

/* Adds one of the two statements to the pipeline, and runs that. */
static cpmq_status run_claim(claiming *it, sql_statement statement)
{
    const cpmq_claim *claim = it->claim;
    const cpmq_search *search = &claim->search;
    const char *last_queue = search->ranges[search->count - 1].queue;
    sql_args args = cpmq_sql_search_args(search);
    sql_buffer services = {0};

    args.checkguid = claim->checkguid;
    args.service = claim->services[0];
    args.batch = search->limit > 1;
    args.many = search->limit >= MANY_ROWS;
    args.may_miss = search->may_miss;
    args.one_queue = search->may_miss && strcmp(search->ranges->queue, last_queue) == 0;
    args.own_services = claim->service_count > 1;
    for (size_t i = 0; args.own_services && i < claim->service_count; i++) {
        cpmq_sql_add(&services, claim->services[i]);
        cpmq_sql_add(&services, "\n");
        args.service = services.data;
    }
    it->pg->pipeline.out_of_memory |= services.failed;
    cpmq_pg_add(it->pg, statement, &args, send_reserved, it);
    free(services.data);
    return cpmq_pg_run(it->pg);
}

/* A search that may miss is one of a long run, so it is likely to find a row. */
static cpmq_status run_cheapest_claim(claiming *it)
{
    const cpmq_search *search = &it->claim->search;
    pg_session *pg = it->pg;

    if (search->limit > 1 || !search->may_miss || pg->sql.depth > 0)
        return run_claim(it, STMT_CLAIM_ROWS);
    if (pg->full_claims_left > 0) {
        pg->full_claims_left--;
        return run_claim(it, STMT_CLAIM_ROWS);
    }

    cpmq_status status = run_claim(it, STMT_CLAIM_PLAIN_ROW);
    if (status != CPMQ_OK || it->reserved)
        return status;
    status = run_claim(it, STMT_CLAIM_ROWS);

    /* A removal has been committed by now, so the failure is left for the next search to meet. */
    bool missed = it->claim->completed && !it->reserved && status != CPMQ_ERR_DISCONNECTED;
    return missed ? CPMQ_OK : status;
}

/* The removal may wait for a lock, so it comes first, while no other is held. */
cpmq_status cpmq_pg_claim(cpmq_conn *conn, cpmq_claim *claim, const cpmq_sink *sink)
{
    const cpmq_settlement *completed = claim->completed;
    claiming it = {conn, claim, *sink, .reserved = false};
    sql_args args;

    if (!completed)
        return run_cheapest_claim(&it);
    if (cpmq_sql_settlement_args(conn, completed, &args)) {
        cpmq_pg_add(conn, STMT_COMPLETE, &args, cpmq_sql_report_settled, (void *)completed);
        return run_cheapest_claim(&it);
    }

    cpmq_status status = cpmq_sql_begin(conn);
    if (status != CPMQ_OK)
        return status;
    status = cpmq_sql_settle(conn, completed);
    return cpmq_sql_finish(conn, status == CPMQ_OK ? run_claim(&it, STMT_CLAIM_ROWS) : status);
}

/* ---- Where the free rows begin ---- */

static bool read_place(void *user, sql_column *columns)
{
    enum { NUMBER, CREATED, GUID, AGE_MS };
    cpmq_first_free *query = user;
    cpmq_position *place = &query->places[cpmq_sql_integer(&columns[NUMBER], 1) - 1];
    int64_t age_ms = cpmq_sql_integer(&columns[AGE_MS], 0);

    place->created_us = cpmq_sql_integer(&columns[CREATED], CPMQ_NO_TIME);
    (void)snprintf(place->guid, sizeof place->guid, "%s", cpmq_sql_text(&columns[GUID], ""));
    if (age_ms > query->age_ms)
        query->age_ms = (int)age_ms;
    return true;
}

/* The shared answers are only a cache, so a user who may not use them does without. */
cpmq_status cpmq_pg_first_free(cpmq_conn *conn, cpmq_first_free *query)
{
    sql_args args = {.rows = ROWS_OF(query->queues.names, query->queues.count, cpmq_sql_read_queue),
                     .queue = query->queues.names[0],
                     .until_us = query->ceiling_us,
                     .max_age_ms = query->max_age_ms};

    if (query->max_age_ms > 0) {
        cpmq_status status = cpmq_sql_ask(conn, STMT_MAY_SHARE_FIRST_FREE, NULL, &args.shared);
        if (status != CPMQ_OK)
            return status;
    }
    if (args.shared)
        cpmq_pg_add(conn, STMT_AWAIT_TURN, &args, NULL, NULL);
    cpmq_pg_add(conn, STMT_FIRST_FREE, &args, read_place, query);
    return cpmq_pg_run(conn);
}
