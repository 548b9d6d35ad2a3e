/* Setting the schema up, and finding it missing or unfit. */
#include "conformance.h"

#include <cpmq/backend.h>
#include <unistd.h>

static cpmq *set_up(const fixture *f)
{
    cpmq *q = fixture_open(f, NULL);

    assert_ok(q, cpmq_setup(q));
    return q;
}

static bool is_embedded(const fixture *f)
{
    const cpmq_options options = {.connect_timeout_ms = PATIENCE_MS,
                                  .statement_timeout_ms = PATIENCE_MS};
    cpmq_error error;
    const cpmq_endpoint endpoint = {.target = f->target, .options = &options, .error = &error};
    cpmq_conn *conn = NULL;
    unsigned traits = 0;

    if (f->backend->open(&endpoint, &conn, &traits) != CPMQ_OK)
        FAIL("%s", error.message);
    f->backend->close(conn, false);
    return traits & CPMQ_TRAIT_EMBEDDED;
}

static void only_an_embedded_backend_sets_itself_up_unasked(void **state)
{
    fixture *f = *state;
    cpmq *q = fixture_open(f, NULL);

    if (!is_embedded(f)) {
        assert_status(q, cpmq_create(q, "A", 1, 1), CPMQ_ERR_SCHEMA);
        assert_contains(cpmq_errmsg(q), "cpmq_setup");
        assert_status(q, cpmq_next(q, "A", "worker", 0, &(cpmq_message){0}), CPMQ_ERR_SCHEMA);
        set_up(f);
    }
    put(q, "A", 1);
    assert_drains(q, "A", "1");
}

static void setting_up_again_changes_nothing(void **state)
{
    cpmq *q = fixture_open(*state, &(cpmq_options){.retry_delay_ms = HOUR_MS});

    assert_ok(q, cpmq_setup(q));
    assert_ok(q, cpmq_lease_acquire(q, "worker", HOUR_MS));
    put_range(q, "A", 1, 4);
    finish(q, "worker", take(q, "A", "worker"), "RETRY");
    finish(q, "worker", take(q, "A", "worker"), "unreadable");
    take(q, "A", "worker");

    set_up(*state);
    assert_ok(q, cpmq_setup(q));
    assert_stats(q, "A: 1 free, 1 held, 1 waiting, 1 dead");
    assert_ok(q, cpmq_lease_renew(q));
}

static void set_up_and_create(void *f, unsigned thread)
{
    put(set_up(f), "A", (int32_t)thread);
}

static void many_can_set_up_at_once(void **state)
{
    run_threads(8, set_up_and_create, *state);

    cpmq *q = fixture_open(*state, NULL);
    assert_stats(q, "A: 8 free");
    assert_null(strstr(findings(q), "missing-index"));
}

static void the_table_has_exactly_the_seven_columns_and_its_key(void **state)
{
    plain *db = fixture_sql(*state);
    const char *insert = "INSERT INTO oscpmqueue VALUES ('G', 'Q', 1, 2, NULL, 'S', 'C')";

    set_up(*state);
    plain_run(db, "%s", insert);
    assert_non_null(plain_try(db, "%s", insert));
    assert_string_equal(plain_text(db, "SELECT * FROM oscpmqueue"), "G|Q|1|2|NULL|S|C");
    assert_string_equal(plain_text(db, "SELECT messageguid, queuename, osid, ostype, created, "
                                       "lock_service, checkguid FROM oscpmqueue"),
                        "G|Q|1|2|NULL|S|C");
}

static void upgrade_past_this_library(plain *db, int compatible)
{
    plain_run(db, "UPDATE cpmq_version SET version = %d, compatible = %d", CPMQ_SCHEMA_VERSION + 1,
              compatible);
}

static void a_newer_schema_is_refused_and_left_alone(void **state)
{
    plain *db = fixture_sql(*state);

    set_up(*state);
    upgrade_past_this_library(db, CPMQ_SCHEMA_VERSION + 1);

    cpmq *q = fixture_open(*state, NULL);
    assert_status(q, cpmq_create(q, "A", 1, 1), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "newer");
    assert_status(q, cpmq_setup(q), CPMQ_ERR_SCHEMA);
    assert_int_equal(plain_int(db, "SELECT version FROM cpmq_version"), CPMQ_SCHEMA_VERSION + 1);
    assert_int_equal(plain_int(db, "SELECT count(*) FROM oscpmqueue"), 0);
}

static void a_newer_schema_that_lacks_one_of_our_tables_is_not_set_up(void **state)
{
    plain *db = fixture_sql(*state);

    set_up(*state);
    upgrade_past_this_library(db, CPMQ_SCHEMA_VERSION + 1);
    plain_run(db, "DROP TABLE cpmq_lease");

    cpmq *q = fixture_open(*state, NULL);
    assert_status(q, cpmq_create(q, "A", 1, 1), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "newer");
    assert_status(q, cpmq_setup(q), CPMQ_ERR_SCHEMA);
    assert_non_null(plain_try(db, "SELECT * FROM cpmq_lease"));
    assert_int_equal(plain_int(db, "SELECT count(*) FROM oscpmqueue"), 0);
}

static void a_newer_schema_that_admits_this_library_is_used_and_keeps_its_version(void **state)
{
    plain *db = fixture_sql(*state);

    set_up(*state);
    upgrade_past_this_library(db, CPMQ_SCHEMA_VERSION);

    cpmq *q = set_up(*state);
    put(q, "A", 1);
    assert_drains(q, "A", "1");
    assert_int_equal(plain_int(db, "SELECT version FROM cpmq_version"), CPMQ_SCHEMA_VERSION + 1);
}

static void an_open_handle_stops_within_a_second_of_an_upgrade_that_excludes_it(void **state)
{
    plain *db = fixture_sql(*state);
    cpmq *q = set_up(*state);

    put(q, "A", 1);
    upgrade_past_this_library(db, CPMQ_SCHEMA_VERSION + 1);
    sleep_ms(1000);
    assert_status(q, cpmq_next(q, "A", "worker", 0, &(cpmq_message){0}), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "newer");
    assert_status(q, cpmq_create(q, "A", 2, 1), CPMQ_ERR_SCHEMA);
    assert_string_equal(plain_text(db, "SELECT osid, lock_service FROM oscpmqueue"), "1|NULL");
}

static void setting_up_restores_any_missing_companion_table(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);
    const char *const tables[] = {"cpmq_attempt", "cpmq_lease", "cpmq_setting", "cpmq_activity",
                                  "cpmq_version"};

    put(set_up(f), "A", 1);
    for (size_t i = 0; i < COUNT(tables); i++) {
        plain_run(db, "DROP TABLE %s", tables[i]);

        cpmq *q = fixture_open(f, NULL);
        if (!is_embedded(f)) {
            assert_status(q, cpmq_create(q, "A", 2, 1), CPMQ_ERR_SCHEMA);
            assert_ok(q, cpmq_setup(q));
        }
        assert_stats(q, "A: 1 free");
        plain_run(db, "SELECT * FROM %s", tables[i]);
    }
}

static void a_table_that_is_dropped_under_a_handle_is_a_schema_error(void **state)
{
    plain *db = fixture_sql(*state);
    cpmq *q = set_up(*state);

    put(q, "A", 1);
    plain_run(db, "DROP TABLE oscpmqueue");
    assert_status(q, cpmq_create(q, "A", 2, 1), CPMQ_ERR_SCHEMA);
    assert_ok(q, cpmq_setup(q));
    put(q, "A", 3);
    assert_drains(q, "A", "3");
}

/* This statement names the table only as a type, which PostgreSQL reports differently. */
static void a_dropped_table_is_a_schema_error_where_only_its_type_is_used(void **state)
{
    fixture *f = *state;
    const cpmq_item item = {"A", 1, 1};

    if (f->engine != ENGINE_POSTGRES)
        skip();
    cpmq *q = set_up(f);
    put(q, "A", 1);
    plain_run(fixture_sql(f), "DROP TABLE oscpmqueue");
    assert_status(q, cpmq_create_many_with(q, &item, 1, &(cpmq_create_options){.delay_ms = 1000}),
                  CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "cpmqctl init");
}

static void a_table_that_lacks_a_column_is_refused_and_left_alone(void **state)
{
    plain *db = fixture_sql(*state);

    plain_run(db, "CREATE TABLE oscpmqueue (messageguid varchar(32) PRIMARY KEY, "
                  "queuename varchar(128), osid int, ostype int, created date, "
                  "lock_service varchar(128))");

    cpmq *q = fixture_open(*state, NULL);
    assert_status(q, cpmq_setup(q), CPMQ_ERR_SCHEMA);
    assert_contains(cpmq_errmsg(q), "checkguid");
    assert_non_null(plain_try(db, "SELECT checkguid FROM oscpmqueue"));
}

/* Returns the URL for a new user who may only read and write the tables. */
static const char *make_everyday_user(fixture *f)
{
    plain *db = fixture_sql(f);
    const char *user = text("everyday_%d", (int)getpid());
    const char *rights = "SELECT, INSERT, UPDATE, DELETE";

    if (f->engine == ENGINE_POSTGRES) {
        plain_run(db, "CREATE USER %s PASSWORD 'secret'", user);
        plain_run(db, "GRANT USAGE ON SCHEMA public TO %s", user);
        plain_run(db, "GRANT %s ON ALL TABLES IN SCHEMA public TO %s", rights, user);
    } else {
        plain_run(db, "GRANT %s ON * TO %s@'127.0.0.1' IDENTIFIED BY 'secret'", rights, user);
    }
    if (strncmp(f->url, "odbc:", 5) == 0)
        return url_with(url_with(f->url, "Uid", user), "Pwd", "secret");
    return url_with(url_with(f->url, "user", user), "password", "secret");
}

static void everyday_use_needs_no_ddl_rights(void **state)
{
    fixture *f = *state;

    if (!f->throw_away_server)
        skip();
    set_up(f);
    fixture_locate(f, make_everyday_user(f));

    cpmq *q = fixture_open(f, &(cpmq_options){.retry_delay_ms = 1});
    assert_ok(q, cpmq_lease_acquire(q, "worker", HOUR_MS));
    put_range(q, "A", 1, 2000);
    finish(q, "worker", take(q, "A", "worker"), "unreadable");
    finish_batch(q, "worker", take_exclusive(q, "A", "worker", 1997), "OK");
    take(q, "A", "worker");
    finish(q, "worker", take(q, "A", "worker"), "RETRY");
    take_when_due(q, "A", "worker");
    assert_ok(q, cpmq_reset(q, "worker", NULL));
    assert_ok(q, cpmq_dead_retry(q, NULL, NULL, NULL));
    assert_null(strstr(findings(q), "missing-"));
    assert_drains(q, "A", "2000 2 1");
    assert_ok(q, cpmq_pause(q, "A"));
    assert_ok(q, cpmq_resume(q, "A"));
    put_with_delay(q, "A", 1, HOUR_MS);
    assert_ok(q, cpmq_cancel(q, "A", &(cpmq_cancel_filter){.all = true}, NULL));
    assert_ok(q, cpmq_lease_release(q));
}

TEST_GROUP(schema_tests, BARE_TEST(only_an_embedded_backend_sets_itself_up_unasked),
           BARE_TEST(setting_up_again_changes_nothing), BARE_TEST(many_can_set_up_at_once),
           BARE_TEST(the_table_has_exactly_the_seven_columns_and_its_key),
           BARE_TEST(a_newer_schema_is_refused_and_left_alone),
           BARE_TEST(a_newer_schema_that_lacks_one_of_our_tables_is_not_set_up),
           BARE_TEST(a_newer_schema_that_admits_this_library_is_used_and_keeps_its_version),
           BARE_TEST(an_open_handle_stops_within_a_second_of_an_upgrade_that_excludes_it),
           BARE_TEST(setting_up_restores_any_missing_companion_table),
           BARE_TEST(a_table_that_is_dropped_under_a_handle_is_a_schema_error),
           BARE_TEST(a_dropped_table_is_a_schema_error_where_only_its_type_is_used),
           BARE_TEST(a_table_that_lacks_a_column_is_refused_and_left_alone),
           BARE_TEST(everyday_use_needs_no_ddl_rights));
