/*
 * Each selection, search and move is served by an index, with and without ODBC.
 * Work is counted in SQLite's steps: a scan takes several for each row.
 */
#include "../support/sqlite_steps.h"
#include "sqlite_shared.h"

#include <cpmq/backend.h>

enum { ROWS = 4000, FEW = 4, NOON = 1709208000 };

typedef struct subject {
    const cpmq_backend *backend;
    cpmq_conn *conn;
    cpmq_options options;
    cpmq_endpoint endpoint;
    cpmq_error error;
    cpmq_sink sink;
    int rows;
} subject;

static bool count_row(void *user, const cpmq_row *row)
{
    (void)row;
    ((subject *)user)->rows++;
    return true;
}

static void close_subject(void *user)
{
    subject *s = user;

    s->backend->close(s->conn, false);
}

#define NUMBERS "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < %d - 1) "

/*
 * Free rows F0000... in the queues Q0 to Q(queues - 1), a second apart; records queued0000...,
 * waiting0000... and dead0000...; and H, a held copy of the object 7. The planner's statistics
 * are from when the tables had one row.
 */
static subject *open_on_backlog(fixture *f, int queues)
{
    plain *db = fixture_sql(f);
    subject *s = scoped_alloc(1, sizeof *s);

    plain_run(db, "INSERT INTO oscpmqueue VALUES ('H', 'Q0', 7, 1, NULL, 'w', 'C')");
    plain_run(db, "INSERT INTO cpmq_attempt (messageguid, state, attempts, suspect)"
                  " VALUES ('H', 'queued', 1, 0)");
    plain_run(db, "ANALYZE");
    plain_run(db,
              NUMBERS "INSERT INTO oscpmqueue SELECT printf('F%%04d', i), 'Q' || (i * %d / %d),"
                      " i, 1, datetime(%d + i, 'unixepoch'), NULL, NULL FROM n",
              ROWS, queues, ROWS, NOON);
    plain_run(db,
              NUMBERS "INSERT INTO cpmq_attempt (messageguid, queuename, osid, ostype, state,"
                      "                          attempts, suspect, due_ms)"
                      " SELECT printf('%%s%%04d', column1, i), 'Q0', i, 1, column1, 1, 0, i"
                      "   FROM n, (VALUES ('queued'), ('waiting'), ('dead'))",
              ROWS);

    s->backend = f->backend;
    s->options =
        (cpmq_options){.connect_timeout_ms = PATIENCE_MS, .statement_timeout_ms = PATIENCE_MS};
    s->endpoint = (cpmq_endpoint){.target = f->target, .options = &s->options, .error = &s->error};
    s->sink = (cpmq_sink){count_row, s};
    count_steps_of_new_connections(true);
    cpmq_status status = s->backend->open(&s->endpoint, &s->conn, &(unsigned){0});
    count_steps_of_new_connections(false);
    assert_int_equal(status, CPMQ_OK);
    defer(close_subject, s);
    assert_int_equal(s->backend->version(s->conn, &(cpmq_schema){0}), CPMQ_OK);
    steps = 0;
    return s;
}

static void check_cheap(subject *s, const char *what, cpmq_status status, int expected_rows)
{
    if (status != CPMQ_OK || s->rows != expected_rows || steps == 0 || steps >= ROWS)
        FAIL("%s: %d rows, not %d, in %ld steps. %s", what, s->rows, expected_rows, steps,
             s->error.message);
    s->rows = 0;
    steps = 0;
}

static void every_selection_uses_an_index(void **state)
{
    static const struct {
        cpmq_selection selection;
        int rows;
        const char *from;
    } cases[] = {
        {CPMQ_SELECT_GUIDS, 1, NULL},           {CPMQ_SELECT_HELD, 1, NULL},
        {CPMQ_SELECT_DUPLICATES, 1, NULL},      {CPMQ_SELECT_CONFLICTS, 1, NULL},
        {CPMQ_SELECT_OBJECT, 4, NULL},          {CPMQ_SELECT_DUE, FEW, NULL},
        {CPMQ_SELECT_FREE_PAGE, FEW, ""},       {CPMQ_SELECT_FREE_PAGE, FEW, "F3000"},
        {CPMQ_SELECT_WAITING_PAGE, FEW, ""},    {CPMQ_SELECT_WAITING_PAGE, FEW, "waiting3000"},
        {CPMQ_SELECT_DEAD_PAGE, 1, "dead3999"}, {CPMQ_SELECT_RECORD_PAGE, FEW, "queued3000"},
    };
    subject *s = open_on_backlog(*state, 1);

    for (size_t i = 0; i < COUNT(cases); i++) {
        cpmq_filter filter = {.selection = cases[i].selection,
                              .guids = (const char *[]){"H"},
                              .object_ids = (const int32_t[]){7},
                              .count = 1,
                              .limit = FEW,
                              .checkguid = cases[i].selection == CPMQ_SELECT_CONFLICTS ? "D" : "C",
                              .from = cases[i].from};

        check_cheap(s, text("case %zu", i), s->backend->select(s->conn, &filter, &s->sink),
                    cases[i].rows);
    }
    check_cheap(s, "deadlines", s->backend->deadlines(s->conn, &(cpmq_deadlines){0}), 0);
}

static void every_search_uses_an_index(void **state)
{
    subject *s = open_on_backlog(*state, 1);
    const int64_t second = 1000000;
    cpmq_range middle = {"Q0", {(NOON + 2500) * second, ""}, (NOON + 1500) * second};

    for (cpmq_scan scan = CPMQ_SCAN_QUEUES; scan <= CPMQ_SCAN_UNDATED; scan++) {
        cpmq_search search = {
            .scan = scan, .ranges = &middle, .count = 1, .limit = FEW, .exclusive = true};

        check_cheap(s, text("scan %d", scan), s->backend->candidates(s->conn, &search, &s->sink),
                    scan == CPMQ_SCAN_UNDATED ? 0 : FEW);
    }
}

static void a_search_may_start_among_rows_of_one_time(void **state)
{
    subject *s = open_on_backlog(*state, 1);
    cpmq_range rest = {"Q0", {NOON * INT64_C(1000000), "F2000"}, CPMQ_EARLIEST_US};

    plain_run(fixture_sql(*state), "UPDATE oscpmqueue SET created = datetime(%d, 'unixepoch')",
              NOON);
    for (cpmq_scan scan = CPMQ_SCAN_NEWEST; scan <= CPMQ_SCAN_OLDEST; scan++) {
        cpmq_search search = {.scan = scan, .ranges = &rest, .count = 1, .limit = FEW};

        check_cheap(s, text("scan %d", scan), s->backend->candidates(s->conn, &search, &s->sink),
                    FEW);
    }
}

static void rows_with_no_time_are_not_sorted(void **state)
{
    subject *s = open_on_backlog(*state, 1);
    cpmq_search search = {.ranges = &(cpmq_range){.queue = "Q0"}, .count = 1, .limit = FEW};

    plain_run(fixture_sql(*state), "UPDATE oscpmqueue SET created = NULL");
    check_cheap(s, "all", s->backend->candidates(s->conn, &search, &s->sink), FEW);
    search.scan = CPMQ_SCAN_UNDATED;
    check_cheap(s, "undated", s->backend->candidates(s->conn, &search, &s->sink), FEW);
}

static void every_move_uses_an_index(void **state)
{
    static const char *const guids[] = {
        [CPMQ_DELETE_FREE] = "F3000",       [CPMQ_DELETE_WAITING] = "waiting3000",
        [CPMQ_DELETE_DEAD] = "dead3000",    [CPMQ_DELETE_ORPHAN] = "queued3000",
        [CPMQ_REQUEUE_DUE] = "waiting3001", [CPMQ_REQUEUE_WAITING] = "waiting3002",
        [CPMQ_REQUEUE_DEAD] = "dead3001",
    };
    subject *s = open_on_backlog(*state, 1);

    for (cpmq_move move = CPMQ_DELETE_FREE; move <= CPMQ_REQUEUE_DEAD; move++) {
        uint64_t moved = 0;
        cpmq_status status = s->backend->move(s->conn, move, &guids[move], 1, &moved);

        s->rows = (int)moved;
        check_cheap(s, text("move %d", move), status, 1);
    }
}

/* Each queue is newer than the one before it, which is the worst order to read them in. */
static void many_busy_queues_cost_one_row_each(void **state)
{
    enum { LIMIT = 15 };
    fixture *f = *state;
    cpmq_range ranges[CPMQ_MAX_QUEUES];

    if (f->backend != &cpmq_sqlite_backend)
        skip();

    subject *s = open_on_backlog(f, CPMQ_MAX_QUEUES);
    cpmq_search search = {.ranges = ranges, .count = CPMQ_MAX_QUEUES, .limit = 1};
    for (int i = 0; i < CPMQ_MAX_QUEUES; i++)
        ranges[i] = (cpmq_range){.queue = text("Q%d", i)};
    assert_int_equal(s->backend->candidates(s->conn, &search, &s->sink), CPMQ_OK);

    long for_one = steps;
    steps = s->rows = 0;
    search.limit = LIMIT;
    assert_int_equal(s->backend->candidates(s->conn, &search, &s->sink), CPMQ_OK);
    assert_int_equal(s->rows, LIMIT);
    assert_in_range(steps, 1, 2 * for_one);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_selection_uses_an_index),
        TEST(every_search_uses_an_index),
        TEST(a_search_may_start_among_rows_of_one_time),
        TEST(rows_with_no_time_are_not_sorted),
        TEST(every_move_uses_an_index),
        TEST(many_busy_queues_cost_one_row_each),
    };

    return run_on_targets(ON_SQLITE | ON_ODBC_SQLITE, tests, COUNT(tests));
}
