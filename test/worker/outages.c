/* A database that is away, locked or read-only for longer than a lease. */
#include "workload.h"

#include <cpmq/backend.h>

enum { LEASE_MS = 1500, BUSY = 2 };

typedef struct fleet {
    workload *busy, *idle;
} fleet;

/* Two workers are in the middle of long jobs, and a third would gladly take them. */
static fleet start_fleet(fixture *f)
{
    fleet all = {workload_create(), workload_create()};

    for (int32_t id = 1; id <= BUSY; id++) {
        all.busy->jobs[id] = JOB_BLOCKS;
        put(f->q, "A", id);
        worker_start(f, all.busy,
                     (cpmq_worker_config){.service = text("w%d", id), .lease_ms = LEASE_MS});
        EVENTUALLY(all.busy->running == id);
    }
    worker_start(f, all.idle,
                 (cpmq_worker_config){.options = &(cpmq_options){.poll_interval_ms = 20},
                                      .service = "idle"});
    put(f->q, "A", BUSY + 1);
    AWAIT_STATS(f->q, "A: 2 held");
    return all;
}

static void assert_nothing_moved(fixture *f, fleet all)
{
    /* A pickup of ours is the first to see the expired leases, if the idle worker is not. */
    assert_status(f->q, cpmq_next(f->q, "A", "rival", LEASE_MS, &(cpmq_message){0}), CPMQ_EMPTY);
    all.busy->gate_open = true;
    AWAIT_STATS(f->q, "");
    assert_ran_once(all.busy, 1, BUSY);
    assert_int_equal(all.idle->finished, 1);
    assert_false(workload_has_logged(all.busy, "reservation lost"));
}

static void outlast_a_stop(fixture *f, const server *own)
{
    fleet all = start_fleet(f);

    server_do(own, "stop");
    sleep_ms(2 * LEASE_MS);
    server_do(own, "start");

    assert_nothing_moved(f, all);
    assert_int_equal(workload_times_logged(all.busy, "waiting for the database"), BUSY);
    EVENTUALLY(workload_times_logged(all.busy, "the database works again") == BUSY);
}

static void a_long_write_on_sqlite_costs_no_running_job_its_message(void **state)
{
    fixture *f = *state;

    if (f->engine != ENGINE_SQLITE)
        skip();
    fleet all = start_fleet(f);
    EVENTUALLY(!plain_try(fixture_sql(f), "BEGIN IMMEDIATE"));
    sleep_ms(2 * LEASE_MS);
    plain_run(fixture_sql(f), "COMMIT");
    assert_nothing_moved(f, all);
}

static const cpmq_backend *real_backend;
static atomic_int logins;

static cpmq_status count_login(const cpmq_endpoint *endpoint, cpmq_conn **conn, unsigned *traits)
{
    logins++;
    return real_backend->open(endpoint, conn, traits);
}

static void set_read_only(plain *db, const char *value)
{
    plain_run(db, "ALTER SYSTEM SET default_transaction_read_only = %s", value);
    plain_text(db, "SELECT pg_reload_conf()");
}

/* It gets few logins, and the log few lines. */
static void outlast_read_only(fixture *f, const server *own)
{
    static cpmq_backend counting;
    workload *load = workload_create();
    plain *db = plain_open(own->url);

    real_backend = f->backend;
    counting = *real_backend;
    counting.open = count_login;
    f->backend = &counting;
    workload_assign(load, 1, 20, JOB_BLOCKS);
    put_range(f->q, "A", 1, 20);
    running_worker *work = worker_start(f, load, (cpmq_worker_config){0});
    EVENTUALLY(load->running == 1);

    set_read_only(db, "on");
    EVENTUALLY(workload_has_logged(load, "waiting for the database"));
    load->gate_open = true;
    sleep_ms(1500);
    int64_t began_ms = now_ms();
    int before = logins;
    sleep_ms(2000);
    int during = logins - before;
    assert_true(during * 1000 <= 4 * (now_ms() - began_ms));
    assert_in_range(load->line_count, 1, 5);

    set_read_only(db, "off");
    AWAIT_STATS(f->q, "");
    EVENTUALLY(workload_has_logged(load, "the database works again"));
    assert_int_equal(workload_times_logged(load, "waiting for the database"), 1);
    assert_true(workload_has_logged(load, "read-only"));
    assert_ran_once(load, 1, 20);
    worker_stop(work);
}

/* Making a server is slow, so the two share one. */
static void a_server_that_is_read_only_or_stopped_costs_no_running_job_its_message(void **state)
{
    fixture *f = *state;

    if (f->engine != ENGINE_POSTGRES)
        skip();
    const server *own = fixture_own_server(f);
    outlast_read_only(f, own);
    outlast_a_stop(f, own);
}

enum { PILED_UP = 4000 };

static workload *piling_up;
static atomic_int refusals;

static cpmq_status refuse_when_all_have_finished(cpmq_conn *conn, const cpmq_settlement *settlement)
{
    (void)conn, (void)settlement;
    EVENTUALLY(piling_up->finished == PILED_UP);
    sleep_ms(100);
    refusals++;
    return CPMQ_ERR_DATABASE;
}

/* In an outage, each further try would add the whole recovery time to the stop. */
static void a_stop_that_cannot_dispatch_gives_up_all_finished_jobs_at_once(void **state)
{
    fixture *f = *state;
    cpmq_backend *refusing = scoped_alloc(1, sizeof *refusing);

    if (f->engine != ENGINE_SQLITE || strcmp(f->backend->name, "sqlite") != 0)
        skip(); /* a second fetcher would make a try of its own */
    *refusing = *f->backend;
    refusing->settle = refuse_when_all_have_finished;
    piling_up = workload_create();
    workload_assign(piling_up, 1, PILED_UP, JOB_BLOCKS);
    put_range(f->q, "A", 1, PILED_UP);

    cpmq_worker_config config = worker_config(
        f, piling_up,
        (cpmq_worker_config){.threads = 4, .batch_size = PILED_UP / 4, .batch_wait_ms = HOUR_MS});
    config.backend = refusing;
    running_worker *work = worker_start_as(piling_up, &config);
    EVENTUALLY(piling_up->running == 4);
    piling_up->gate_open = true;
    EVENTUALLY(piling_up->finished == PILED_UP);
    cpmq_worker_stop(work->worker);
    EVENTUALLY(work->ended);
    assert_in_range(refusals, 1, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_long_write_on_sqlite_costs_no_running_job_its_message),
        TEST(a_server_that_is_read_only_or_stopped_costs_no_running_job_its_message),
        TEST(a_stop_that_cannot_dispatch_gives_up_all_finished_jobs_at_once),
    };

    return run_on_targets(ON_SQLITE | ON_POSTGRES | ON_ODBC_POSTGRESQL, tests, COUNT(tests));
}
