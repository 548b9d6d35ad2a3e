/* Set-up builds its indexes beside a host that is at work, and beside other set-ups. */
#include "../upgrade/database.h"
#include "postgres_shared.h"

#include <inttypes.h>
#include <pthread.h>

/* A set-up that loses a deadlock fails, and is not tried again. */
static const cpmq_options one_try = {.recovery_timeout_ms = 1};

typedef struct setup {
    cpmq *q;
    cpmq_status status;
    pthread_t thread;
} setup;

static void *run_setup(void *argument)
{
    setup *it = argument;

    it->status = cpmq_setup(it->q);
    return NULL;
}

static setup *start_setup(cpmq *q)
{
    setup *it = scoped_alloc(1, sizeof *it);

    it->q = q;
    assert_int_equal(pthread_create(&it->thread, NULL, run_setup, it), 0);
    return it;
}

static void finish_setups(setup *const *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pthread_join(all[i]->thread, NULL);
    for (size_t i = 0; i < count; i++)
        assert_ok(all[i]->q, all[i]->status);
}

static void insert_as_host(plain *db, int id)
{
    plain_run(db, "INSERT INTO oscpmqueue VALUES (md5('%d'), 'A', %d, 1, '2020-01-01')", id, id);
}

static void make_hosts_table(plain *db)
{
    plain_run(db, "CREATE TABLE oscpmqueue (messageguid varchar(32) PRIMARY KEY, "
                  "queuename varchar(128), osid int, ostype int, created timestamp, "
                  "lock_service varchar(128), checkguid varchar(32))");
    insert_as_host(db, 1);
}

static int64_t indexes_that_are(plain *db, const char *validity)
{
    return plain_int(db,
                     "SELECT count(*) FROM pg_index WHERE indrelid = 'oscpmqueue'::regclass "
                     "AND indisvalid = %s",
                     validity);
}

/* As an interrupted build does. The queue needs two messages. */
static void leave_an_invalid_index(plain *db)
{
    assert_non_null(plain_try(db, "CREATE UNIQUE INDEX CONCURRENTLY cpmq_pickup "
                                  "ON oscpmqueue (queuename)"));
    assert_int_equal(indexes_that_are(db, "false"), 1);
}

/* Returns the error, or NULL. */
static const char *try_to_write_while_set_up_waits(plain *db)
{
    EVENTUALLY(plain_someone_waits(db));
    plain_run(db, "SET lock_timeout = '5s'");
    return plain_try(db, "INSERT INTO oscpmqueue VALUES (md5(''), 'A', 3, 1)");
}

static int64_t advisory_locks(plain *db)
{
    return plain_int(db, "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database "
                         "WHERE locktype = 'advisory' AND datname = current_database()");
}

/* A build that blocked writers would queue up behind the open one, and the next behind itself. */
static void set_ups_wait_for_an_open_writer_without_blocking_the_next_or_each_other(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f), *open_writer = plain_open(f->url);
    setup *setups[3];

    make_hosts_table(db);
    plain_begin(open_writer);
    insert_as_host(open_writer, 2);

    for (size_t i = 0; i < COUNT(setups); i++)
        setups[i] = start_setup(fixture_open(f, &one_try));
    const char *blocked = try_to_write_while_set_up_waits(db);
    plain_commit(open_writer);
    finish_setups(setups, COUNT(setups));

    assert_null(blocked);
    assert_int_equal(indexes_that_are(db, "true"), 4);
    assert_stats(setups[0]->q, "A: 3 free");
}

/*
 * Only a direct connection of our own could keep a lock from one statement to the next. The
 * table is locked for longer than a turn to build is promised, so that all meet at the first index.
 */
static void pooled_borrowed_and_direct_set_ups_take_turns_to_build(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f), *gate = plain_open(f->url);
    const char *pooled = fixture_pooled_url(f);
    cpmq *handles[] = {
        open_at(f, pooled, &one_try),
        open_at(f, pooled, &one_try),
        open_at(f, pooled, &(cpmq_options){.recovery_timeout_ms = 1, .schema = "public"}),
        plain_borrow(plain_open(f->url), NULL),
        plain_borrow(plain_open(f->url), NULL),
        fixture_open(f, &one_try)};
    setup *setups[COUNT(handles)];

    make_hosts_table(db);
    insert_as_host(db, 2);
    leave_an_invalid_index(db);
    plain_begin(gate);
    plain_run(gate, "LOCK TABLE oscpmqueue IN SHARE MODE");
    for (size_t i = 0; i < COUNT(setups); i++)
        setups[i] = start_setup(handles[i]);
    EVENTUALLY(plain_someone_waits(db));
    sleep_ms(2500);
    plain_commit(gate);
    finish_setups(setups, COUNT(setups));

    assert_int_equal(indexes_that_are(db, "true"), 4);
    assert_int_equal(advisory_locks(db), 0);
    assert_drains(handles[0], "A", "2 1");
}

static void set_up_on_a_thread(void *handles, unsigned thread)
{
    cpmq *q = ((cpmq **)handles)[thread];

    assert_ok(q, cpmq_setup(q));
}

/* There a step's snapshot is older than its lock, and hides what the last holder has made. */
static void set_ups_run_together_at_the_hosts_isolation_level(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);
    cpmq *handles[6];

    for (size_t i = 0; i < COUNT(handles); i++) {
        plain *host = plain_open(f->url);

        plain_run(host, "SET default_transaction_isolation = '%s'",
                  i % 2 ? "serializable" : "repeatable read");
        handles[i] = plain_borrow(host, NULL);
    }
    for (int round = 0; round < 4; round++) {
        if (round % 2)
            make_hosts_table(db);
        run_threads(COUNT(handles), set_up_on_a_thread, handles);
        assert_string_equal(plain_text(db, "SELECT version, compatible FROM cpmq_version"), "2|2");
        assert_int_equal(indexes_that_are(db, "true"), 4);
        drop_tables(f);
    }
}

static void an_index_that_an_interrupted_build_left_invalid_is_rebuilt(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);

    put_range(f->q, "A", 1, 2);
    plain_run(db, "DROP INDEX cpmq_pickup");
    leave_an_invalid_index(db);
    assert_contains(findings(f->q), "missing-index");
    assert_ok(f->q, cpmq_setup(f->q));
    assert_int_equal(indexes_that_are(db, "true"), 4);
    assert_drains(f->q, "A", "2 1");
}

/* A build unlocks the table before it commits that its index is valid. */
static void a_build_that_is_committing_is_not_taken_for_an_interrupted_one(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f), *builder = plain_open(f->url);
    int64_t index = plain_int(db, "SELECT 'cpmq_pickup'::regclass::oid");

    put(f->q, "A", 1);
    plain_run(db, "UPDATE pg_index SET indisvalid = false WHERE indexrelid = %" PRId64, index);
    plain_begin(builder);
    plain_run(builder, "UPDATE pg_index SET indisvalid = true WHERE indexrelid = %" PRId64, index);
    setup *it = start_setup(fixture_open(f, &one_try));
    EVENTUALLY(plain_int(db, "SELECT count(*) FROM cpmq_survey") > 0);
    sleep_ms(200);
    plain_commit(builder);
    finish_setups(&it, 1);
    assert_int_equal(plain_int(db, "SELECT 'cpmq_pickup'::regclass::oid"), index);
}

/* The old table keeps the indexes' names. */
static void a_copy_that_has_replaced_the_table_gets_the_indexes(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);

    put_range(f->q, "A", 1, 2);
    plain_run(db, "ALTER TABLE oscpmqueue RENAME TO bloated");
    plain_run(db, "CREATE TABLE oscpmqueue (LIKE bloated, PRIMARY KEY (messageguid))");
    plain_run(db, "INSERT INTO oscpmqueue SELECT * FROM bloated");
    cpmq *q = fixture_open(f, NULL);
    cpmq_status status = cpmq_setup(q);
    int64_t kept = plain_int(db, "SELECT count(*) FROM bloated");
    plain_run(db, "DROP TABLE bloated");

    assert_ok(q, status);
    assert_int_equal(kept, 2);
    assert_int_equal(indexes_that_are(db, "true"), 4);
    assert_drains(q, "A", "2 1");
}

static void what_else_has_the_name_of_an_index_is_named_and_kept(void **state)
{
    static const char *const owners[][2] = {
        {"CREATE TABLE cpmq_holder (messageguid text)", "DROP TABLE cpmq_holder"},
        {"CREATE INDEX cpmq_holder ON invoices (total)", "DROP INDEX cpmq_holder"},
        {"CREATE UNIQUE INDEX cpmq_holder ON mail (messageguid)", "DROP INDEX cpmq_holder"},
    };
    fixture *f = *state;
    plain *db = fixture_sql(f);
    cpmq *q = fixture_open(f, NULL);

    plain_run(db, "CREATE TABLE invoices (total int)");
    plain_run(db, "CREATE TABLE mail (messageguid text)");
    for (size_t i = 0; i < COUNT(owners); i++) {
        plain_run(db, "%s", owners[i][0]);
        assert_status(q, cpmq_setup(q), CPMQ_ERR_DATABASE);
        assert_contains(cpmq_errmsg(q), "the name cpmq_holder is taken");
        plain_run(db, "%s", owners[i][1]);
    }
    plain_run(db, "DROP TABLE invoices, mail");
}

static void an_empty_database_is_set_up_beside_an_old_snapshot(void **state)
{
    fixture *f = *state;
    plain *report = fixture_sql(f);
    cpmq *q = fixture_open(f, NULL);

    plain_run(report, "SET idle_in_transaction_session_timeout = '30s'");
    plain_run(report, "BEGIN ISOLATION LEVEL REPEATABLE READ");
    plain_run(report, "SELECT 1");
    assert_ok(q, cpmq_setup(q));
    plain_run(report, "COMMIT");
}

static void a_set_up_in_the_hosts_transaction_is_a_part_of_it(void **state)
{
    plain *host = fixture_sql(*state);

    make_hosts_table(host);
    plain_begin(host);
    cpmq *q = plain_borrow(host, NULL);
    assert_ok(q, cpmq_setup(q));
    assert_int_equal(indexes_that_are(host, "true"), 4);
    plain_rollback(host);
    assert_int_equal(indexes_that_are(host, "true"), 1);

    assert_ok(q, cpmq_setup(q));
    assert_int_equal(indexes_that_are(host, "true"), 4);
    assert_int_equal(advisory_locks(host), 0);
}

static void a_set_up_in_the_hosts_transaction_blocks_nobody_while_another_builds(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f), *builder = plain_open(f->url), *host = plain_open(f->url);

    make_hosts_table(db);
    insert_as_host(db, 2);
    leave_an_invalid_index(db);
    plain_begin(builder);
    plain_run(builder, "LOCK TABLE oscpmqueue IN SHARE UPDATE EXCLUSIVE MODE");
    plain_begin(host);
    setup *it = start_setup(plain_borrow(host, NULL));
    const char *blocked = try_to_write_while_set_up_waits(db);
    plain_commit(builder);
    finish_setups(&it, 1);
    plain_commit(host);

    assert_null(blocked);
    assert_int_equal(indexes_that_are(db, "true"), 4);
}

static void a_set_up_waits_for_a_hosts_transaction_and_leaves_its_newer_schema_alone(void **state)
{
    fixture *f = *state;
    plain *host = fixture_sql(f);

    plain_begin(host);
    cpmq *q = plain_borrow(host, NULL);
    assert_ok(q, cpmq_setup(q));
    plain_run(host, "UPDATE cpmq_version SET version = 3");
    plain_run(host, "DROP FUNCTION cpmq_create");
    setup *it = start_setup(fixture_open(f, &one_try));
    sleep_ms(200);
    plain_commit(host);
    finish_setups(&it, 1);
    assert_string_equal(plain_text(host, "SELECT to_regproc('cpmq_create')"), "NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BARE_TEST(set_ups_wait_for_an_open_writer_without_blocking_the_next_or_each_other),
        BARE_TEST(pooled_borrowed_and_direct_set_ups_take_turns_to_build),
        BARE_TEST(set_ups_run_together_at_the_hosts_isolation_level),
        TEST(an_index_that_an_interrupted_build_left_invalid_is_rebuilt),
        TEST(a_build_that_is_committing_is_not_taken_for_an_interrupted_one),
        TEST(a_copy_that_has_replaced_the_table_gets_the_indexes),
        BARE_TEST(what_else_has_the_name_of_an_index_is_named_and_kept),
        BARE_TEST(an_empty_database_is_set_up_beside_an_old_snapshot),
        BARE_TEST(a_set_up_in_the_hosts_transaction_is_a_part_of_it),
        BARE_TEST(a_set_up_in_the_hosts_transaction_blocks_nobody_while_another_builds),
        TEST(a_set_up_waits_for_a_hosts_transaction_and_leaves_its_newer_schema_alone),
    };

    return run_on_targets(ON_BOTH_DRIVERS, tests, COUNT(tests));
}
