#include "../support/harness.h"
#include "../support/queue.h"

#include <poll.h>

static char *database_of(fixture *f)
{
    return plain_text(fixture_sql(f), "SELECT current_database()");
}

typedef struct crew {
    cpmq *handles[4];
    int deliveries[4][401]; /* by handle and object */
} crew;

static void drain_in_turns(void *argument, unsigned thread)
{
    crew *all = argument;
    cpmq *q = all->handles[thread];
    const char *service = text("w%u", thread);

    for (batch taken; (taken = take_batch(q, "A", service, 1 + thread % 2 * 4)).count > 0;) {
        for (size_t i = 0; i < taken.count; i++)
            all->deliveries[thread][taken.messages[i].object_id]++;
        finish_batch(q, service, taken, "OK");
    }
}

static void assert_each_message_is_delivered_once(crew *all)
{
    put_range(all->handles[0], "A", 1, 200);
    put_range(all->handles[3], "A", 201, 400);
    run_threads(4, drain_in_turns, all);
    for (int id = 1; id <= 400; id++)
        assert_int_equal(all->deliveries[0][id] + all->deliveries[1][id] + all->deliveries[2][id] +
                             all->deliveries[3][id],
                         1);
}

static void odbc_and_libpq_workers_share_one_table(void **state)
{
#ifndef WITH_POSTGRES
    skip();
#endif
    fixture *f = *state;
    crew all = {.handles = {f->q, fixture_open(f, NULL)}};

    fixture_locate(f, url_with(getenv("CPMQ_TEST_POSTGRES"), "dbname", database_of(f)));
    cpmq *native = all.handles[2] = fixture_open(f, NULL);
    all.handles[3] = fixture_open(f, NULL);
    assert_each_message_is_delivered_once(&all);

    put_range(native, "A", 1, 2);
    finish(f->q, "w", take(native, "A", "w"), "kaputt 💥");
    finish(native, "w", take(f->q, "A", "w"), "kaputt 🔥");
    assert_string_equal(list_dead(native, "A").entries[0].reason, "kaputt 💥");
    assert_string_equal(list_dead(f->q, "A").entries[1].reason, "kaputt 🔥");
}

static void a_create_through_odbc_wakes_a_waiter_on_libpq(void **state)
{
#ifndef WITH_POSTGRES
    skip();
#endif
    fixture *f = *state;
    const cpmq_request request = {.queues = "A", .service = "w"};
    cpmq_message message;
    cpmq_wakeup wakeup;
    size_t count;

    fixture_locate(f, url_with(getenv("CPMQ_TEST_POSTGRES"), "dbname", database_of(f)));
    cpmq *waiter = fixture_open(f, NULL);
    assert_status(waiter, cpmq_poll(waiter, &request, &message, 1, &count, &wakeup), CPMQ_EMPTY);
    put(f->q, "A", 1);
    assert_int_equal(poll(&(struct pollfd){.fd = wakeup.fd, .events = POLLIN}, 1, PATIENCE_MS), 1);
}

static void it_works_through_pgbouncer_and_leaves_nothing_in_its_sessions(void **state)
{
    fixture *f = *state;
    crew all = {0};

    fixture_locate(f, fixture_pooled_url(f));
    for (size_t i = 0; i < COUNT(all.handles); i++)
        all.handles[i] = fixture_open(f, NULL);
    assert_ok(all.handles[0], cpmq_setup(all.handles[0]));
    assert_each_message_is_delivered_once(&all);
    put(all.handles[0], "A", 1);
    finish(all.handles[1], "w", take(all.handles[2], "A", "w"), "broken");
    assert_stats(all.handles[3], "A: 1 dead");

    plain *pooled = plain_open(f->url);
    for (int session = 0; session < 8; session++)
        assert_string_equal(plain_text(pooled, "SELECT current_setting('enable_seqscan'), "
                                               "count(*) FROM pg_prepared_statements"),
                            "on|0");
}

static void a_created_with_a_time_zone_gets_the_true_time(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);

    plain_run(db, "CREATE TABLE oscpmqueue (messageguid varchar(32) COLLATE \"POSIX\" PRIMARY KEY, "
                  "queuename text, osid int, ostype int, created timestamptz, lock_service text, "
                  "checkguid text)");
    plain_run(db, "INSERT INTO oscpmqueue VALUES ('%s', 'A', 9, 1, 'infinity')", repeated("A", 32));
    fixture_locate(f, url_with(f->url, "ConnSettings", "SET TIME ZONE 'Asia/Tokyo'"));

    cpmq *q = fixture_open(f, NULL);
    assert_ok(q, cpmq_setup(q));
    put(q, "A", 1);
    put(fixture_open(f, &(cpmq_options){.local_time = true}), "A", 2);
    assert_int_equal(plain_int(db, "SELECT count(*) FROM oscpmqueue WHERE created BETWEEN "
                                   "now() - interval '10 minutes' AND now()"),
                     2);
    assert_drains(q, "A", "9 2 1");
}

static void a_latin1_database_keeps_any_reason_and_refuses_a_name_that_it_cannot_hold(void **state)
{
    fixture *f = *state;
    const char *name = text("%s_latin1", database_of(f));

    plain_run(fixture_sql(f), "CREATE DATABASE %s ENCODING LATIN1 TEMPLATE template0", name);
    fixture_locate(f, url_with(f->url, "Database", name));

    cpmq *q = fixture_open(f, NULL);
    assert_ok(q, cpmq_setup(q));
    assert_status(q, cpmq_create(q, "索引", 1, 1), CPMQ_ERR_INVALID);
    put(q, "Übung", 1);
    finish(q, "Jürgen", take(q, "Übung", "Jürgen"), "索引 💥");
    assert_string_equal(list_dead(q, "Übung").entries[0].reason, "索引 💥");
}

static void the_ansi_driver_works_and_mangles_no_name(void **state)
{
    fixture *f = *state;

    fixture_locate(f, url_with(f->url, "Driver", "{PostgreSQL ANSI}"));
    cpmq *q = fixture_open(f, NULL);
    put_range(q, "索引", 1, 2);
    assert_stats(f->q, "索引: 2 free");
    assert_drains(q, "索引", "2 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(odbc_and_libpq_workers_share_one_table),
        TEST(a_create_through_odbc_wakes_a_waiter_on_libpq),
        TEST(it_works_through_pgbouncer_and_leaves_nothing_in_its_sessions),
        BARE_TEST(a_created_with_a_time_zone_gets_the_true_time),
        BARE_TEST(a_latin1_database_keeps_any_reason_and_refuses_a_name_that_it_cannot_hold),
        TEST(the_ansi_driver_works_and_mangles_no_name),
    };

    return run_on_targets(ON_ODBC_POSTGRESQL, tests, COUNT(tests));
}
