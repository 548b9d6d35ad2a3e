/*
 * The write lock on a borrowed connection, with either backend. A SQLite transaction that has read
 * cannot wait for it, so the library must ask for it first.
 */
#include "sqlite_shared.h"

enum { RIVAL_MS = 200 };

typedef void (*write_fn)(cpmq *q, const cpmq_message *held);

static void create_one(cpmq *q, const cpmq_message *held)
{
    put(q, "A", held->object_id);
}

static void create_many(cpmq *q, const cpmq_message *held)
{
    put_range(q, "A", held->object_id, held->object_id + CPMQ_MAX_BATCH);
}

static void retry(cpmq *q, const cpmq_message *held)
{
    finish(q, "worker", *held, "RETRY");
}

static void reset(cpmq *q, const cpmq_message *held)
{
    uint64_t freed = 0;

    (void)held;
    assert_ok(q, cpmq_reset(q, "worker", &freed));
    assert_true(freed > 0);
}

static void cancel(cpmq *q, const cpmq_message *held)
{
    (void)held;
    assert_ok(q, cpmq_cancel(q, "A", &(cpmq_cancel_filter){.all = true}, NULL));
}

static void resume(cpmq *q, const cpmq_message *held)
{
    (void)held;
    assert_ok(q, cpmq_resume(q, "A"));
}

static void purge(cpmq *q, const cpmq_message *held)
{
    (void)held;
    assert_ok(q, cpmq_dead_purge(q, NULL, "A", NULL));
}

static const write_fn writes[] = {create_one, create_many, retry, reset, cancel, resume, purge};

typedef struct race {
    plain *rival;
    cpmq *q;
    write_fn write;
    cpmq_message held;
} race;

static void commit_late_or_write(void *argument, unsigned thread)
{
    race *r = argument;

    if (thread == 0) {
        r->write(r->q, &r->held);
    } else {
        sleep_ms(RIVAL_MS);
        plain_run(r->rival, "COMMIT");
    }
}

/* The rival's commit outdates whatever `q` has read by then. */
static void write_behind_a_rival(fixture *f, cpmq *q, write_fn write)
{
    put(f->q, "A", 1);
    race r = {fixture_sql(f), q, write, take(f->q, "A", "worker")};

    plain_run(r.rival, "BEGIN IMMEDIATE");
    insert_many(r.rival, "B", 1);
    run_threads(2, commit_late_or_write, &r);
}

static void begin_in_sql(plain *host)
{
    plain_run(host, "BEGIN");
}

static void start_transactions_with_each_write(fixture *f, void (*begin)(plain *host))
{
    for (int used = 0; used <= 1; used++) {
        for (size_t i = 0; i < COUNT(writes); i++) {
            plain *host = plain_open(f->url);
            cpmq *q = plain_borrow(host, NULL);

            if (used)
                stats(q);
            begin(host);
            write_behind_a_rival(f, q, writes[i]);
            release_early(q);
            release_early(host);
        }
    }
}

static void a_write_that_starts_the_hosts_transaction_waits_for_the_lock(void **state)
{
    fixture *f = *state;

    start_transactions_with_each_write(f, begin_in_sql);
    /* With autocommit off, the ODBC driver begins without the lock too. */
    if (f->backend != &cpmq_sqlite_backend)
        start_transactions_with_each_write(f, plain_begin);
}

static void pick_up(cpmq *q, const cpmq_message *held)
{
    (void)held;
    take(q, "C", "other");
}

static void a_call_outside_a_transaction_waits_for_the_lock(void **state)
{
    fixture *f = *state;
    cpmq *q = plain_borrow(plain_open(f->url), NULL);

    put(f->q, "C", 1);
    write_behind_a_rival(f, q, pick_up);
    for (size_t i = 0; i < COUNT(writes); i++)
        write_behind_a_rival(f, q, writes[i]);
}

static void a_host_with_no_busy_handler_still_waits_for_the_lock(void **state)
{
    fixture *f = *state;

    if (f->backend != &cpmq_sqlite_backend)
        skip(); /* the ODBC driver sets a handler of its own */

    plain *host = plain_open(f->url);
    race r = {fixture_sql(f), plain_borrow(host, NULL), create_one, {.object_id = 1}};

    sqlite3_busy_timeout(plain_native(host), 0);
    plain_run(r.rival, "BEGIN IMMEDIATE");
    run_threads(2, commit_late_or_write, &r);

    plain_run(r.rival, "BEGIN IMMEDIATE");
    insert_many(r.rival, "B", 1);
    plain_run(host, "BEGIN");
    run_threads(2, commit_late_or_write, &r);
    plain_run(host, "COMMIT");
    assert_int_equal(plain_int(host, "SELECT count(*) FROM oscpmqueue"), 3);
}

static void set_up(cpmq *q, const cpmq_message *held)
{
    (void)held;
    assert_ok(q, cpmq_setup(q));
}

static void a_set_up_outside_a_transaction_waits_for_the_lock(void **state)
{
    fixture *f = *state;
    race r = {fixture_sql(f), plain_borrow(plain_open(f->url), NULL), set_up, {.object_id = 0}};

    plain_run(r.rival, "BEGIN IMMEDIATE");
    plain_run(r.rival, "CREATE TABLE document (id)");
    run_threads(2, commit_late_or_write, &r);
    assert_int_equal(plain_int(r.rival, "SELECT count(*) FROM oscpmqueue"), 0);
}

/* Without a write-ahead log, a reader can keep a commit from happening. */
static void a_commit_that_failed_leaves_no_transaction_open(void **state)
{
    fixture *f = *state;
    bool odbc = f->backend != &cpmq_sqlite_backend;
    plain *host = plain_open(text("%s%s", f->url, odbc ? ";Timeout=50" : ""));
    plain *reader = fixture_sql(f);
    cpmq *q = plain_borrow(host, NULL);

    assert_ok(q, cpmq_setup(q));
    put(q, "A", 1);
    cpmq_message message = take(q, "A", "worker");
    assert_string_equal(plain_text(host, "PRAGMA journal_mode"), "delete");
    plain_run(host, "PRAGMA busy_timeout = 50");

    plain_run(reader, "BEGIN");
    plain_int(reader, "SELECT count(*) FROM oscpmqueue");
    assert_status(q, cpmq_dispatch(q, "worker", &message, "unreadable"), CPMQ_ERR_BUSY);
    plain_run(reader, "COMMIT");

    put(q, "B", 1);
    release_early(q);
    release_early(host);
    assert_stats(fixture_open(f, NULL), "A: 1 held; B: 1 free");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_write_that_starts_the_hosts_transaction_waits_for_the_lock),
        TEST(a_call_outside_a_transaction_waits_for_the_lock),
        TEST(a_host_with_no_busy_handler_still_waits_for_the_lock),
        BARE_TEST(a_set_up_outside_a_transaction_waits_for_the_lock),
        BARE_TEST(a_commit_that_failed_leaves_no_transaction_open),
    };

    return run_on_targets(ON_SQLITE | ON_ODBC_SQLITE, tests, COUNT(tests));
}
