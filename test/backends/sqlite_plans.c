/* No operation's work grows with the backlog. Work is counted in SQLite's steps, not timed. */
#include "sqlite_shared.h"

enum { BACKLOG = 5000 }; /* in each queue; a scan of one takes several steps for each row */

static int count_step(void *steps)
{
    ++*(long *)steps;
    return 0;
}

static void pick_up_and_dispatch(cpmq *q, const char *reason)
{
    cpmq_message messages[2];
    size_t count;

    put(q, "A", -1);
    put(q, "A", -1);
    assert_ok(q, cpmq_next_batch(q, &(cpmq_request){.queues = "A,B,C,EMPTY", .service = "w"},
                                 messages, COUNT(messages), &count));
    for (size_t i = 0; i < count; i++)
        assert_ok(q, cpmq_dispatch(q, "w", &messages[i], reason));
}

static void assert_work_is_small(plain *db)
{
    cpmq *q = plain_borrow(db, &(cpmq_options){.retry_delay_ms = 1});
    cpmq_message message;
    long steps = 0;

    insert_many(db, "A", BACKLOG);
    insert_many(db, "B", BACKLOG);
    insert_many(db, "C", BACKLOG);
    sqlite3_progress_handler(plain_native(db), 1, count_step, &steps);

    pick_up_and_dispatch(q, "OK");
    pick_up_and_dispatch(q, "RETRY");
    sleep_ms(5);
    assert_status(q, cpmq_next(q, "EMPTY", "w", 0, &message), CPMQ_EMPTY);
    assert_ok(q, cpmq_next(q, "B", "w", 0, &message));
    assert_ok(q, cpmq_reset(q, "w", NULL));

    sqlite3_progress_handler(plain_native(db), 0, NULL, NULL);
    assert_in_range(steps, 1, 2 * BACKLOG);
}

static void pickups_do_not_read_the_backlog(void **state)
{
    assert_work_is_small(fixture_sql(*state));
}

static void pickups_do_not_read_the_objects_rows_in_other_queues(void **state)
{
    plain *db = fixture_sql(*state);

    insert_many(db, "RENDITION", BACKLOG);
    plain_run(db, "UPDATE oscpmqueue SET osid = -1");
    assert_work_is_small(db);
}

static void statistics_from_a_nearly_empty_table_mislead_no_plan(void **state)
{
    plain *db = fixture_sql(*state);

    insert_many(db, "A", 1);
    plain_run(db, "ANALYZE");
    assert_work_is_small(db);
}

static void statistics_from_a_flood_of_one_object_mislead_no_plan(void **state)
{
    plain *db = fixture_sql(*state);

    insert_many(db, "A", 1000);
    plain_run(db, "UPDATE oscpmqueue SET osid = 1");
    plain_run(db, "ANALYZE");
    plain_run(db, "DELETE FROM oscpmqueue");
    assert_work_is_small(db);
}

static void an_adopted_nocase_table_gets_the_same_plans(void **state)
{
    plain *db = fixture_sql(*state);
    cpmq *q = plain_borrow(db, NULL);

    plain_run(db, "CREATE TABLE oscpmqueue (messageguid text COLLATE NOCASE PRIMARY KEY,"
                  " queuename text COLLATE NOCASE, osid int, ostype int, created datetime,"
                  " lock_service text COLLATE NOCASE, checkguid text COLLATE NOCASE)");
    plain_run(db, "CREATE INDEX theirs ON oscpmqueue (lock_service, queuename)");
    assert_ok(q, cpmq_setup(q));
    assert_work_is_small(db);
}

static int count_preparation(void *count, int action, const char *a, const char *b, const char *c,
                             const char *d)
{
    (void)action, (void)a, (void)b, (void)c, (void)d;
    ++*(long *)count;
    return SQLITE_OK;
}

/* SQLite asks the authorizer only while it prepares. */
static void statements_are_prepared_once(void **state)
{
    enum { ROUNDS = 20 };
    plain *db = fixture_sql(*state);
    cpmq *q = plain_borrow(db, NULL);
    long asked = 0;
    int rounds_that_prepared = 0;

    sqlite3_set_authorizer(plain_native(db), count_preparation, &asked);
    for (int round = 0; round < ROUNDS; round++) {
        long before = asked;

        pick_up_and_dispatch(q, "OK");
        rounds_that_prepared += asked > before;
    }
    sqlite3_set_authorizer(plain_native(db), NULL, NULL);

    /* Folding the activity comes by chance, so its statements may be new in a later round. */
    assert_in_range(rounds_that_prepared, 1, ROUNDS / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(pickups_do_not_read_the_backlog),
        TEST(pickups_do_not_read_the_objects_rows_in_other_queues),
        TEST(statistics_from_a_nearly_empty_table_mislead_no_plan),
        TEST(statistics_from_a_flood_of_one_object_mislead_no_plan),
        BARE_TEST(an_adopted_nocase_table_gets_the_same_plans),
        TEST(statements_are_prepared_once),
    };

    return run_on_targets(ON_SQLITE, tests, COUNT(tests));
}
