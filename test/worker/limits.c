/* Jobs that take too long, and what cpmq_worker_should_stop() tells them. */
#include "workload.h"

static const cpmq_options slow_retries = {.retry_delay_ms = HOUR_MS};

/* A worker that is in the middle of object 1. */
static running_worker *start_hung(fixture *f, workload *load, cpmq_worker_config config)
{
    load->jobs[1] = JOB_CHECKS;
    config.options = &slow_retries;
    put(f->q, "A", 1);
    running_worker *work = worker_start(f, load, config);
    EVENTUALLY(load->inside[1]);
    return work;
}

static void a_job_past_its_time_is_retried_and_its_late_result_ignored(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();
    running_worker *work = start_hung(f, load, (cpmq_worker_config){.job_timeout_ms = 300});

    AWAIT_STATS(f->q, "A: 1 waiting");
    EVENTUALLY(load->stop_cause == CPMQ_STOP_TIME_IS_UP);
    assert_int_equal(list_object(f->q, 1).entries[0].attempts, 1);
    assert_contains(list_object(f->q, 1).entries[0].reason, "time limit");

    /* Its thread takes nothing until it is back, and then starts afresh. */
    put(f->q, "A", 2);
    sleep_ms(50);
    assert_stats(f->q, "A: 1 free, 1 waiting");
    load->gate_open = true;
    AWAIT_STATS(f->q, "A: 1 waiting");
    assert_int_equal(cpmq_worker_should_stop(work->worker, 1), CPMQ_STOP_NONE);
    worker_stop(work);
    assert_int_equal(worker_counters(work->worker).completed, 1);
    assert_int_equal(worker_counters(work->worker).lost, 0);
    assert_int_equal(workload_times_logged(load, "time limit; its result will be ignored"), 1);
}

static void a_batch_past_its_time_is_retried_whole(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 2, 5);
    start_hung(f, workload_create(), (cpmq_worker_config){.batch_size = 5, .job_timeout_ms = 100});
    AWAIT_STATS(f->q, "A: 5 waiting");
}

static void a_job_is_told_of_a_stop_and_its_result_still_counts(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();
    running_worker *work = start_hung(f, load, (cpmq_worker_config){.stop_timeout_ms = HOUR_MS});

    assert_int_equal(cpmq_worker_should_stop(work->worker, 0), CPMQ_STOP_NONE);
    cpmq_worker_stop(work->worker);
    EVENTUALLY(load->stop_cause == CPMQ_STOP_STOPPING);
    load->gate_open = true;
    worker_join(work, CPMQ_OK);
    assert_stats(f->q, "");
}

static void a_stop_with_a_deadline_leaves_a_hung_handler_behind(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();
    running_worker *work =
        start_hung(f, load, (cpmq_worker_config){.threads = 2, .stop_timeout_ms = 100});
    cpmq_worker *worker = work->worker;

    cpmq_worker_stop(worker);
    worker_join(work, CPMQ_ERR_BUSY);
    assert_contains(cpmq_worker_errmsg(worker), "still running");
    assert_stats(f->q, "A: 1 waiting");
    assert_ok(f->q, cpmq_lease_acquire(f->q, "w", HOUR_MS));

    /* The handler goes on asking its worker, which the sanitizers would see if that were freed. */
    release_early(work);
    release_early(worker);
    load->stop_cause = CPMQ_STOP_NONE;
    EVENTUALLY(load->stop_cause == CPMQ_STOP_TIME_IS_UP);
    load->gate_open = true;
    EVENTUALLY(load->finished == 1);
    assert_stats(f->q, "A: 1 waiting");
}

static void a_job_that_hangs_under_a_live_heartbeat_loses_its_hold(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();
    running_worker *work = start_hung(f, load, (cpmq_worker_config){0});

    store_setting(f->q, "A", CPMQ_SETTING_HOLD_LIMIT_MS, 300);
    AWAIT_STATS(f->q, "A: 1 free");
    EVENTUALLY(load->stop_cause == CPMQ_STOP_LOST);
    assert_int_equal(list_object(f->q, 1).entries[0].crashes, 1);
    EVENTUALLY(workload_has_logged(load, "outlasted the hold limit"));

    cpmq_worker_stop(work->worker);
    load->gate_open = true;
    worker_join(work, CPMQ_OK);
    assert_stats(f->q, "A: 1 free");
}

static void a_job_is_told_that_its_lease_is_lost(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();

    start_hung(f, load, (cpmq_worker_config){.lease_ms = 600});
    EVENTUALLY(!plain_try(fixture_sql(f), "DELETE FROM cpmq_lease"));
    EVENTUALLY(load->stop_cause == CPMQ_STOP_LOST);
}

static void a_job_is_told_that_a_reset_took_its_message(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();

    start_hung(f, load, (cpmq_worker_config){.lease_ms = 600});
    assert_ok(f->q, cpmq_reset(f->q, "w", NULL));
    EVENTUALLY(load->stop_cause == CPMQ_STOP_LOST);
}

static void a_successor_waits_for_a_predecessor_that_is_stopping(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();
    workload *later = workload_create();
    running_worker *old = start_hung(f, load, (cpmq_worker_config){.lease_ms = 900});

    put(f->q, "A", 2);
    cpmq_worker_stop(old->worker);
    running_worker *successor = worker_start(f, later, (cpmq_worker_config){.drain = true});
    EVENTUALLY(workload_has_logged(later, "service w"));
    sleep_ms(700);
    assert_false(successor->ended);
    assert_stats(f->q, "A: 1 free, 1 held");

    load->gate_open = true;
    worker_join(old, CPMQ_OK);
    worker_join(successor, CPMQ_OK);
    assert_ran_once(load, 1, 1);
    assert_ran_once(later, 2, 2);
    assert_stats(f->q, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_past_its_time_is_retried_and_its_late_result_ignored),
        TEST(a_batch_past_its_time_is_retried_whole),
        TEST(a_job_is_told_of_a_stop_and_its_result_still_counts),
        TEST(a_stop_with_a_deadline_leaves_a_hung_handler_behind),
        TEST(a_job_that_hangs_under_a_live_heartbeat_loses_its_hold),
        TEST(a_job_is_told_that_its_lease_is_lost),
        TEST(a_job_is_told_that_a_reset_took_its_message),
        TEST(a_successor_waits_for_a_predecessor_that_is_stopping),
    };

    return run_on_targets(ON_EACH_KIND, tests, COUNT(tests));
}
