/* From schema version 1 to 2, with the data that release 0.1.0 wrote through each backend. */
#include "../../backends/sql/driver.h"
#include "../support/queue.h"
#include "database.h"

#include <cpmq/backend.h>
#include <signal.h>

static bool is_embedded(const fixture *f)
{
    return strcmp(f->backend->name, "sqlite") == 0;
}

static cpmq *set_up(const fixture *f)
{
    cpmq *q = fixture_open(f, NULL);

    assert_ok(q, cpmq_setup(q));
    return q;
}

static int64_t stored_version(fixture *f)
{
    return plain_int(fixture_sql(f), "SELECT max(version) FROM cpmq_version");
}

/* That of a new installation. It leaves the database empty. */
static char *new_schema(fixture *f)
{
    release_early(set_up(f));

    char *schema = schema_of(f);
    drop_tables(f);
    return schema;
}

static void assert_upgraded(fixture *f, const char *schema, const char *rows)
{
    assert_string_equal(plain_text(fixture_sql(f), "SELECT version, compatible FROM cpmq_version"),
                        "2|2");
    assert_string_equal(schema_of(f), schema);
    assert_string_equal(rows_of(f), rows);
}

static void an_upgrade_keeps_every_row_and_may_be_repeated(void **state)
{
    fixture *f = *state;
    char *schema = new_schema(f);

    load_version_1(f);
    char *rows = rows_of(f);
    for (int round = 0; round < 2; round++) {
        set_up(f);
        assert_upgraded(f, schema, rows);
    }
}

static void messages_in_every_state_are_usable_after_an_upgrade(void **state)
{
    fixture *f = *state;
    uint64_t count;

    load_version_1(f);
    cpmq *q = set_up(f);
    assert_string_equal(states(list_live(q, NULL)), "7:held 6:free 4:waiting 3:held 2:free 1:free");
    assert_drains(q, "Übung", "2 1");

    const char *held = list_live(q, "HELD").entries[0].guid;
    assert_status(q, cpmq_dispatch_guid(q, "stranger", held, "OK"), CPMQ_ERR_LOST);
    assert_ok(q, cpmq_dispatch_guid(q, "holder", held, "OK"));

    assert_empty(q, "WAITING");
    assert_ok(q, cpmq_retry_now(q, "WAITING", &count));
    cpmq_message retried = take(q, "WAITING", "w");
    assert_int_equal(retried.attempts, 1);
    finish(q, "w", retried, "OK");

    assert_string_equal(list_dead(q, NULL).entries[0].reason, "it's kaputt 💥");
    assert_ok(q, cpmq_dead_retry(q, NULL, "DEAD", &count));
    assert_drains(q, "DEAD", "5");

    cpmq_message suspect = take(q, "SUSPECT", "w");
    assert_int_equal(suspect.attempts, 1);
    finish(q, "w", suspect, "OK");
    assert_stats(q, "LEASED: 1 held");
}

static void a_lease_of_version_1_holds_until_it_expires(void **state)
{
    fixture *f = *state;

    load_version_1(f);
    assert_empty(set_up(f), "LEASED");
    assert_string_equal(
        plain_text(fixture_sql(f), "SELECT duration_ms, missed, stopping FROM cpmq_lease"),
        "30000|0|0");

    /* Shortened, since an expired lease is given most of its duration again. */
    plain_run(fixture_sql(f), "UPDATE cpmq_lease SET expires_ms = 1, duration_ms = 100");
    assert_int_equal(take_when_due(fixture_open(f, NULL), "LEASED", "w").object_id, 7);
}

static void only_an_embedded_database_upgrades_unasked(void **state)
{
    fixture *f = *state;

    load_version_1(f);
    cpmq *q = fixture_open(f, NULL);
    assert_status(q, cpmq_create(q, "A", 1, 1), is_embedded(f) ? CPMQ_OK : CPMQ_ERR_SCHEMA);
    if (!is_embedded(f))
        assert_contains(cpmq_errmsg(q), "cpmqctl init");
    assert_int_equal(stored_version(f), is_embedded(f) ? 2 : 1);
}

static void set_up_on_a_thread(void *f, unsigned thread)
{
    (void)thread;
    set_up(f);
}

static void upgrades_may_run_at_the_same_time(void **state)
{
    fixture *f = *state;
    char *schema = new_schema(f);

    load_version_1(f);
    char *rows = rows_of(f);
    run_threads(4, set_up_on_a_thread, f);
    assert_upgraded(f, schema, rows);
}

/* The linker sends the migration's calls here. With a count set, the process dies after a step. */
static int steps_left;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
cpmq_status __real_cpmq_sql_run_step(sql_conn *conn, const sql_template *step, sql_row_fn visit,
                                     void *user);

cpmq_status __wrap_cpmq_sql_run_step(sql_conn *conn, const sql_template *step, sql_row_fn visit,
                                     void *user)
{
    cpmq_status status = __real_cpmq_sql_run_step(conn, step, visit, user);

    if (steps_left > 0 && --steps_left == 0)
        raise(SIGKILL);
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

typedef struct interruption {
    const fixture *f;
    int after_steps;
} interruption;

static void set_up_and_die(void *argument)
{
    const interruption *plan = argument;

    steps_left = plan->after_steps;
    set_up(plan->f);
}

/* Each run starts from what the last one left, and gets one step further. */
static void an_upgrade_may_be_killed_after_any_step(void **state)
{
    fixture *f = *state;
    char *schema = new_schema(f);
    interruption plan = {f, 0};

    load_version_1(f);
    char *rows = rows_of(f);
    while (stored_version(f) == 1) {
        plan.after_steps++;
        fixture_disconnect(f);

        int result = child_wait(child_start(set_up_and_die, &plan));
        assert_true(result == 128 + SIGKILL || stored_version(f) == 2);
        assert_string_equal(rows_of(f), rows);
    }
    assert_true(plan.after_steps > 5);
    set_up(f);
    assert_upgraded(f, schema, rows);
}

static void the_printed_scripts_give_the_same_schema(void **state)
{
    fixture *f = *state;
    char *schema = new_schema(f);

    run_script(f, cpmq_schema_sql(f->backend, dialect_of(f)));
    assert_upgraded(f, schema, "\n\n");
    drop_tables(f);

    load_version_1(f);
    char *rows = rows_of(f);
    run_script(f, cpmq_upgrade_sql(f->backend, dialect_of(f), 1));
    assert_upgraded(f, schema, rows);
    assert_null(cpmq_upgrade_sql(f->backend, dialect_of(f), 2));
}

static void set_up_restores_missing_tables_and_indexes(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);
    char *schema = schema_of(f);

    put(f->q, "A", 1);
    char *rows = rows_of(f);
    plain_run(db, "DROP TABLE cpmq_lease");
    plain_run(db, "DROP TABLE cpmq_setting");
    plain_run(db, "DROP INDEX cpmq_state%s", f->engine == ENGINE_MARIADB ? " ON cpmq_attempt" : "");
    set_up(f);
    assert_upgraded(f, schema, rows);
}

/* As when another program upgrades after the core has read the version. */
static cpmq_status migrate_unchecked(const fixture *f)
{
    const cpmq_options options = {.connect_timeout_ms = PATIENCE_MS,
                                  .statement_timeout_ms = PATIENCE_MS};
    cpmq_error error = {0};
    const cpmq_endpoint endpoint = {.target = f->target, .options = &options, .error = &error};
    cpmq_conn *conn;

    assert_int_equal(f->backend->open(&endpoint, &conn, &(unsigned){0}), CPMQ_OK);
    cpmq_status status = f->backend->migrate(conn);
    f->backend->close(conn, false);
    return status;
}

static void a_newer_schema_that_lacks_a_table_is_not_written_to(void **state)
{
    fixture *f = *state;
    cpmq *q;

    plain_run(fixture_sql(f), "UPDATE cpmq_version SET version = 3, compatible = 3");
    plain_run(fixture_sql(f), "DROP TABLE cpmq_lease");
    char *schema = schema_of(f);

    cpmq_status opened = cpmq_open(&q, f->backend, f->target, NULL);
    cpmq_status prepared = opened == CPMQ_OK ? cpmq_setup(q) : opened;
    cpmq_status created = opened == CPMQ_OK ? cpmq_create(q, "A", 1, 1) : opened;
    cpmq_close(q);

    assert_int_equal(prepared, CPMQ_ERR_SCHEMA);
    assert_int_equal(created, CPMQ_ERR_SCHEMA);
    assert_int_equal(migrate_unchecked(f), CPMQ_OK);
    assert_string_equal(schema_of(f), schema);
    assert_int_equal(stored_version(f), 3);
    assert_int_equal(plain_int(fixture_sql(f), "SELECT count(*) FROM oscpmqueue"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BARE_TEST(an_upgrade_keeps_every_row_and_may_be_repeated),
        BARE_TEST(messages_in_every_state_are_usable_after_an_upgrade),
        BARE_TEST(a_lease_of_version_1_holds_until_it_expires),
        BARE_TEST(only_an_embedded_database_upgrades_unasked),
        BARE_TEST(upgrades_may_run_at_the_same_time),
        BARE_TEST(an_upgrade_may_be_killed_after_any_step),
        BARE_TEST(the_printed_scripts_give_the_same_schema),
        TEST(set_up_restores_missing_tables_and_indexes),
        TEST(a_newer_schema_that_lacks_a_table_is_not_written_to),
    };

    return run_on_targets(ON_ALL, tests, COUNT(tests));
}
