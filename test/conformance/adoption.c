/* Another program's table: its collation ignores case, and its times are whole seconds. */
#include "foreign.h"
#include "names.h"

static const char *try_table(plain *db, const char *text_type, const char *collation,
                             const char *time_type)
{
    return plain_try(db,
                     "CREATE TABLE oscpmqueue (messageguid %1$s(32) %2$s NOT NULL PRIMARY KEY, "
                     "queuename %1$s(128) %2$s, osid int, ostype int, created %3$s, "
                     "lock_service %1$s(128) %2$s, checkguid %1$s(32) %2$s)",
                     text_type, collation, time_type);
}

static void make_lax_table(fixture *f)
{
    plain *db = fixture_sql(f);
    const char *error = NULL;

    if (f->engine == ENGINE_POSTGRES) {
        plain_run(db, "CREATE COLLATION IF NOT EXISTS cpmq_lax "
                      "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)");
        error = try_table(db, "varchar", "COLLATE cpmq_lax", "timestamp(0)");
    } else if (f->engine == ENGINE_SQLITE) {
        error = try_table(db, "nvarchar", "COLLATE NOCASE", "datetime");
    } else if (try_table(db, "nvarchar", "", "datetime")) {
        error = try_table(db, "nvarchar2", "", "date"); /* Oracle */
    }
    if (error)
        FAIL("%s", error);
}

static cpmq *adopt(fixture *f)
{
    make_lax_table(f);

    f->q = fixture_open(f, &(cpmq_options){.retry_delay_ms = 1});
    assert_ok(f->q, cpmq_setup(f->q));
    return f->q;
}

static void an_existing_table_is_adopted_with_its_rows(void **state)
{
    fixture *f = *state;
    const char *all = "SELECT * FROM oscpmqueue ORDER BY osid";

    make_lax_table(f);
    foreign_insert(f, .id = 1, .created = "2021-01-01 00:00:00");
    foreign_insert(f, .id = 2, .service = "legacy");
    foreign_insert(f, .id = 3);
    foreign_insert(f, .id = 4, .created = NO_VALUE);
    const char *before = plain_text(fixture_sql(f), "%s", all);

    cpmq *q = fixture_open(f, NULL);
    assert_ok(q, cpmq_setup(q));
    assert_string_equal(plain_text(fixture_sql(f), "%s", all), before);
    assert_null(strstr(findings(q), "missing-index"));
    assert_drains(q, "A", "1 3 4");
    assert_stats(q, "A: 1 held");
}

static void check_names(const fixture *f)
{
    assert_names_are_exact(f);
    assert_name_survives(f, "Größe Ελληνικά 日本語");
    assert_name_survives(f, repeated("語", 128));
}

static void names_are_exact_on_an_adopted_table_in_every_locale(void **state)
{
    adopt(*state);
    in_each_locale(*state, check_names);
}

/* The library takes a time-ordered GUID in upper case for its own, and so for the stored spelling.
 */
static void a_guid_that_only_the_collation_matches_is_completed_and_counted(void **state)
{
    fixture *f = *state;
    cpmq *q = adopt(f);
    cpmq_pool *pool = pool_for(f, NULL, 1);
    const char *given = "01900000000A7000A00000000000000B";

    foreign_insert(f, .id = 1, .guid = "01900000000a7000a00000000000000b");
    take(q, "A", "worker");
    assert_ok(q, cpmq_dispatch_guid(q, "worker", given, "OK"));
    assert_int_equal(counters_of(q).completed, 1);

    foreign_insert(f, .id = 1, .guid = "01900000000a7000a00000000000000b");
    take(q, "A", "worker");
    assert_int_equal(cpmq_pool_dispatch_guid(pool, "worker", given, "OK", NULL), CPMQ_OK);
    assert_stats(q, "");
}

static void lookalike_queues_do_not_crowd_out_the_one_that_is_asked_for(void **state)
{
    cpmq *q = adopt(*state);

    put(q, "index", 1);
    put_range(q, "INDEX", 1, 500);
    assert_drains(q, "index", "1");
    assert_stats(q, "INDEX: 500 free");
}

static void a_name_that_the_table_cannot_hold_is_refused_and_never_mangled(void **state)
{
    cpmq *q = adopt(*state);
    cpmq_message message;

    if (cpmq_create(q, "A😀", 1, 1) == CPMQ_OK)
        assert_drains(q, "A😀", "1");
    assert_stats(q, "");

    put(q, "A", 2);
    cpmq_status status = cpmq_next(q, "A", "worker😀", 0, &message);
    assert_int_not_equal(status, CPMQ_EMPTY);
    if (status == CPMQ_OK)
        assert_string_equal(list_live(q, "A").entries->service, "worker😀");
    else
        assert_stats(q, "A: 1 free");
}

static void whole_seconds_keep_the_order_of_one_handle(void **state)
{
    cpmq *q = adopt(*state);
    const char *expected = "0";

    put(q, "A", 0);
    for (int32_t id = 1; id <= 22; id++) {
        sleep_ms(50); /* so that a second ends, however the column rounds */
        put(q, "A", id);
        expected = text("%d %s", id, expected);
        assert_null(strstr(findings(q), "future-created"));
    }
    finish(q, "worker", take(q, "A", "worker"), "unreadable");
    assert_ok(q, cpmq_dead_retry(q, NULL, NULL, NULL));
    assert_drains(q, "A", expected);
}

static void whole_seconds_lose_no_edit_and_keep_no_duplicate(void **state)
{
    cpmq *q = adopt(*state);

    put(q, "A", 1);
    put(q, "A", 1);
    cpmq_message message = take(q, "A", "worker");
    assert_stats(q, "A: 1 held");
    put(fixture_open(*state, NULL), "A", 1);
    finish(q, "worker", message, "OK");
    assert_drains(q, "A", "1");
}

static void whole_seconds_put_a_new_arrival_first_in_a_long_drain(void **state)
{
    cpmq *q = adopt(*state);
    cpmq *worker = fixture_open(*state, NULL);

    put_range(q, "A", 1, 1000);
    for (int32_t round = 1; round <= 8; round++) {
        finish_batch(worker, "worker", take_batch(worker, "A", "worker", 100), "OK");
        put(q, "A", -round);
        assert_int_equal(take(worker, "A", "worker").object_id, -round);
    }
}

TEST_GROUP(adoption_tests, BARE_TEST(an_existing_table_is_adopted_with_its_rows),
           BARE_TEST(names_are_exact_on_an_adopted_table_in_every_locale),
           BARE_TEST(a_guid_that_only_the_collation_matches_is_completed_and_counted),
           BARE_TEST(lookalike_queues_do_not_crowd_out_the_one_that_is_asked_for),
           BARE_TEST(a_name_that_the_table_cannot_hold_is_refused_and_never_mangled),
           BARE_TEST(whole_seconds_keep_the_order_of_one_handle),
           BARE_TEST(whole_seconds_lose_no_edit_and_keep_no_duplicate),
           BARE_TEST(whole_seconds_put_a_new_arrival_first_in_a_long_drain));
