/* What is particular to borrowing a sqlite3 connection. */
#include "sqlite_shared.h"

static void borrowing_changes_no_setting(void **state)
{
    static const char settings[] = "SELECT * FROM pragma_journal_mode, pragma_synchronous,"
                                   " pragma_busy_timeout, pragma_journal_size_limit";
    plain *db = fixture_sql(*state);

    plain_run(db, "PRAGMA synchronous = OFF");
    const char *before = plain_text(db, "%s", settings);
    cpmq *q = plain_borrow(db, NULL);
    assert_status(q, cpmq_create(q, "A", 1, 1), CPMQ_ERR_SCHEMA);
    assert_ok(q, cpmq_setup(q));
    assert_string_equal(findings(q), "journal-mode ");
    put(q, "A", 1);
    release_early(q);

    assert_string_equal(plain_text(db, "%s", settings), before);
    assert_null(sqlite3_next_stmt(plain_native(db), NULL));
}

static void the_hosts_last_insert_rowid_survives(void **state)
{
    plain *db = fixture_sql(*state);
    cpmq *q = plain_borrow(db, NULL);
    cpmq_message message;

    plain_run(db, "CREATE TABLE document (id integer PRIMARY KEY)");
    plain_run(db, "INSERT INTO document VALUES (4711)");
    put(q, "A", 1);
    assert_ok(q, cpmq_next(q, "A", "w", 0, &message));
    assert_ok(q, cpmq_dispatch(q, "w", &message, "broken"));
    assert_int_equal(sqlite3_last_insert_rowid(plain_native(db)), 4711);
}

static void a_failed_create_leaves_the_hosts_transaction_whole(void **state)
{
    static const cpmq_item items[] = {{"A", 1, 1}, {"A", 13, 1}};
    plain *db = fixture_sql(*state);
    cpmq *q = plain_borrow(db, NULL);

    plain_run(db, "CREATE TRIGGER veto BEFORE INSERT ON oscpmqueue WHEN new.osid = 13"
                  " BEGIN SELECT raise(ABORT, 'not 13'); END");
    plain_run(db, "BEGIN");
    put(q, "A", 7);
    assert_status(q, cpmq_create_many(q, items, COUNT(items)), CPMQ_ERR_DATABASE);
    assert_contains(cpmq_errmsg(q), "not 13");
    plain_run(db, "COMMIT");
    assert_drains(q, "A", "7");
}

static void a_host_that_has_read_is_told_to_begin_immediate(void **state)
{
    fixture *f = *state;
    plain *db = fixture_sql(f);
    cpmq *q = plain_borrow(db, NULL);

    plain_run(db, "BEGIN");
    plain_int(db, "SELECT count(*) FROM oscpmqueue");
    put(f->q, "A", 1);
    assert_status(q, cpmq_create(q, "A", 2, 1), CPMQ_ERR_BUSY);
    assert_contains(cpmq_errmsg(q), "BEGIN IMMEDIATE");
    plain_run(db, "COMMIT");
    assert_drains(f->q, "A", "1");
}

static void the_host_may_create_while_it_steps_through_a_query(void **state)
{
    plain *db = fixture_sql(*state);
    cpmq *q = plain_borrow(db, NULL);
    sqlite3_stmt *documents;

    plain_run(db, "CREATE TABLE document AS SELECT 1 AS id UNION SELECT 2");
    sqlite3_prepare_v2(plain_native(db), "SELECT id FROM document", -1, &documents, NULL);
    while (sqlite3_step(documents) == SQLITE_ROW)
        assert_ok(q, cpmq_create(q, "A", sqlite3_column_int(documents, 0), 1));
    assert_int_equal(sqlite3_finalize(documents), SQLITE_OK);
    assert_drains(q, "A", "2 1");
}

static void a_write_that_the_host_has_not_finished_is_not_undone(void **state)
{
    plain *db = fixture_sql(*state);
    cpmq *q = plain_borrow(db, NULL);
    sqlite3_stmt *insert;

    plain_run(db, "CREATE TABLE document (id)");
    sqlite3_prepare_v2(plain_native(db), "INSERT INTO document VALUES (1) RETURNING id", -1,
                       &insert, NULL);
    assert_int_equal(sqlite3_step(insert), SQLITE_ROW);
    assert_status(q, cpmq_create(q, "A", 1, 1), CPMQ_ERR_INVALID);
    assert_contains(cpmq_errmsg(q), "sqlite3_reset()");
    assert_int_equal(sqlite3_finalize(insert), SQLITE_OK);
    assert_int_equal(plain_int(db, "SELECT count(*) FROM document"), 1);
}

static void polling_sees_what_the_host_wrote_on_the_same_connection(void **state)
{
    plain *db = fixture_sql(*state);
    cpmq *q = plain_borrow(db, &(cpmq_options){.poll_interval_ms = 10 * PATIENCE_MS});
    const cpmq_request request = {.queues = "A", .service = "w"};
    cpmq_message message;
    cpmq_wakeup wakeup;
    size_t count;

    assert_status(q, cpmq_poll(q, &request, &message, 1, &count, &wakeup), CPMQ_EMPTY);
    assert_int_equal(wakeup.fd, -1);
    insert_many(db, "A", 1);
    EVENTUALLY(cpmq_poll(q, &request, &message, 1, &count, &wakeup) == CPMQ_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BARE_TEST(borrowing_changes_no_setting),
        TEST(the_hosts_last_insert_rowid_survives),
        TEST(a_failed_create_leaves_the_hosts_transaction_whole),
        TEST(a_host_that_has_read_is_told_to_begin_immediate),
        TEST(the_host_may_create_while_it_steps_through_a_query),
        TEST(a_write_that_the_host_has_not_finished_is_not_undone),
        TEST(polling_sees_what_the_host_wrote_on_the_same_connection),
    };

    return run_on_targets(ON_SQLITE, tests, COUNT(tests));
}
