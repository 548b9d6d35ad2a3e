/* Lock waits, deadlocks, and transactions that the host began in SQL. */
#include "../support/harness.h"
#include "../support/queue.h"

static const cpmq_options impatient = {.statement_timeout_ms = 200, .recovery_timeout_ms = 1};

static void a_lock_that_is_never_released_is_busy_and_changes_nothing(void **state)
{
    fixture *f = *state;
    plain *other = fixture_sql(f);
    cpmq *q = fixture_open(f, &impatient);

    put(f->q, "A", 1);
    cpmq_message message = take(f->q, "A", "w");
    plain_begin(other);
    plain_run(other, "UPDATE oscpmqueue SET ostype = 2");
    assert_status(q, cpmq_dispatch(q, "w", &message, "OK"), CPMQ_ERR_BUSY);
    assert_status(q, cpmq_dispatch(q, "w", &message, "broken"), CPMQ_ERR_BUSY);
    assert_int_equal(strlen(cpmq_sqlstate(q)), 5);
    plain_rollback(other);

    assert_stats(f->q, "A: 1 held");
    finish(f->q, "w", message, "OK");
}

typedef struct standoff {
    fixture *f;
    plain *other, *observer;
    batch taken;
} standoff;

/* The dispatch locks the older row and waits for the newer, whose holder then wants the older. */
static void deadlock(void *argument, unsigned thread)
{
    standoff *s = argument;

    if (thread == 0) {
        finish_batch(s->f->q, "w", s->taken, "broken");
        return;
    }
    EVENTUALLY(plain_someone_waits(s->observer));
    plain_run(s->other, "UPDATE oscpmqueue SET ostype = 2 WHERE osid = 1");
    plain_rollback(s->other);
}

static void the_victim_of_a_deadlock_tries_again(void **state)
{
    fixture *f = *state;

    if (f->engine == ENGINE_SQLITE)
        skip();
    put_range(f->q, "A", 1, 2);
    standoff s = {f, fixture_sql(f), plain_open(f->url), take_batch(f->q, "A", "w", 2)};

    /* PostgreSQL ends the transaction that looks first, and MariaDB the one that wrote less. */
    if (f->engine == ENGINE_POSTGRES) {
        plain_run(s.other, "SET deadlock_timeout = '1h'");
        f->q = fixture_open(f, &(cpmq_options){.statement_timeout_ms = 2000});
    }
    plain_begin(s.other);
    plain_run(s.other, "INSERT INTO cpmq_lease (service, owner, expires_ms) "
                       "VALUES ('a', 'a', 0), ('b', 'b', 0), ('c', 'c', 0)");
    plain_run(s.other, "UPDATE oscpmqueue SET ostype = 2 WHERE messageguid = '%s'",
              s.taken.messages[0].guid);
    run_threads(2, deadlock, &s);
    assert_stats(f->q, "A: 2 dead");
}

static void a_transaction_that_the_host_began_in_sql_is_joined_and_not_committed(void **state)
{
    fixture *f = *state;
    plain *host = fixture_sql(f);
    cpmq *q = plain_borrow(host, NULL);

    put(q, "A", 1);
    plain_run(host, "BEGIN");
    finish(q, "w", take(q, "A", "w"), "broken");
    assert_stats(q, "A: 1 dead");
    plain_run(host, "ROLLBACK");
    assert_stats(f->q, "A: 1 free");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_lock_that_is_never_released_is_busy_and_changes_nothing),
        TEST(the_victim_of_a_deadlock_tries_again),
        TEST(a_transaction_that_the_host_began_in_sql_is_joined_and_not_committed),
    };

    return run_on_targets(ON_ODBC, tests, COUNT(tests));
}
