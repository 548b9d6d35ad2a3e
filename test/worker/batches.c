/* The batch handler. */
#include "workload.h"

static void drain_in_full_batches(fixture *f, cpmq_worker_config config)
{
    workload *load = workload_create();

    config.batch_size = 50;
    config.drain = true;
    put_range(f->q, "A", 1, 1000);
    worker_join(worker_start(f, load, config), CPMQ_OK);

    assert_ran_once(load, 1, 1000);
    assert_in_range(load->calls, 20, 20 + (int)config.threads + 1);
    assert_stats(f->q, "");
}

static void a_backlog_comes_in_full_batches(void **state)
{
    drain_in_full_batches(*state, (cpmq_worker_config){.threads = 1});
    drain_in_full_batches(*state, (cpmq_worker_config){.threads = 3});
}

static void a_batch_is_filled_from_several_pickups_however_short_the_wait(void **state)
{
    drain_in_full_batches(*state,
                          (cpmq_worker_config){.threads = 1, .max_batch = 15, .batch_wait_ms = 1});
}

static void a_batch_waits_to_fill_and_a_stop_hands_it_back(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();
    running_worker *work =
        worker_start(f, load, (cpmq_worker_config){.batch_size = 3, .batch_wait_ms = HOUR_MS});

    for (int32_t id = 1; id <= 4; id++) {
        put(f->q, "A", id);
        AWAIT_STATS(f->q, id == 3 ? "" : text("A: %d held", id % 3));
    }
    worker_stop(work);
    assert_int_equal(load->calls, 1);
    assert_ran_once(load, 1, 3);
    assert_int_equal(take(f->q, "A", "next").attempts, 0);
}

static void a_batch_that_does_not_fill_goes_once_its_wait_is_over(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();

    worker_start(f, load, (cpmq_worker_config){.batch_size = 500, .batch_wait_ms = 100});
    int64_t began_ms = now_ms();
    put_range(f->q, "A", 1, 7);
    EVENTUALLY(load->calls > 0);
    assert_true(now_ms() - began_ms >= 99);
    AWAIT_STATS(f->q, "");
    assert_int_equal(load->calls, 1);
}

static void answer_each(void *user, unsigned thread, const cpmq_message *messages, size_t count,
                        const char **reasons)
{
    static const char *const answers[] = {
        "OK", "retry: slow", "SNOOZE 10m: locked", "no such file", "UNAVAILABLE: no OCR", NULL};

    (void)thread;
    ((workload *)user)->calls++;
    for (size_t i = 0; i < count; i++)
        if (answers[messages[i].object_id])
            reasons[i] = answers[messages[i].object_id];
}

static void assert_waits(cpmq *q, int32_t id, int attempts, const char *cause)
{
    cpmq_entry entry = list_object(q, id).entries[0];

    assert_int_equal(entry.state, CPMQ_WAITING);
    assert_int_equal(entry.attempts, attempts);
    assert_contains(entry.reason ? entry.reason : "", cause);
}

static void each_message_of_a_batch_has_its_own_reason(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();
    cpmq_worker_config config = worker_config(
        f, load,
        (cpmq_worker_config){
            .options = &(cpmq_options){.retry_delay_ms = HOUR_MS}, .batch_size = 6, .drain = true});

    config.batch_handler = answer_each;
    put_range(f->q, "A", 0, 5);
    assert_int_equal(cpmq_worker_run(worker_open(&config)), CPMQ_OK);

    assert_int_equal(load->calls, 1);
    assert_stats(f->q, "A: 4 waiting, 1 dead");
    assert_waits(f->q, 1, 1, "slow");
    assert_waits(f->q, 2, 0, "locked");
    assert_waits(f->q, 4, 0, "no OCR");
    assert_waits(f->q, 5, 1, "");
    assert_string_equal(states(list_dead(f->q, "A")), "3:dead");
    assert_false(workload_has_logged(load, "is UNAVAILABLE"));
}

static void an_edit_waits_for_the_batch_that_has_its_object(void **state)
{
    fixture *f = *state;
    workload *load = workload_create();

    load->jobs[2] = JOB_BLOCKS;
    put_range(f->q, "A", 1, 2);
    worker_start(f, load, (cpmq_worker_config){.threads = 2, .batch_size = 2, .batch_wait_ms = -1});
    EVENTUALLY(load->inside[2]);
    put_range(f->q, "A", 1, 3);
    EVENTUALLY(load->runs[3] == 1);
    AWAIT_STATS(f->q, "A: 2 free, 2 held");

    load->gate_open = true;
    AWAIT_STATS(f->q, "");
    assert_int_equal(load->runs[1] + load->runs[2], 4);
    assert_int_equal(load->overlaps, 0);
}

typedef struct pickups {
    int messages, count;
    char last[CPMQ_GUID_SIZE];
} pickups;

static const char *count_pickups(void *user, unsigned thread, const cpmq_message *message)
{
    pickups *seen = user;

    (void)thread;
    seen->messages++;
    seen->count += strcmp(seen->last, message->checkguid) != 0;
    memcpy(seen->last, message->checkguid, CPMQ_GUID_SIZE);
    return CPMQ_REASON_OK;
}

/* Such a pickup comes back with few messages, which must not be taken for a short backlog. */
static void pickups_grow_though_duplicates_lie_side_by_side(void **state)
{
    enum { OBJECTS = 500, EDITS = 10, ROWS = OBJECTS * EDITS };
    fixture *f = *state;
    cpmq_item *items = scoped_alloc(ROWS, sizeof *items);
    cpmq_worker_config config =
        worker_config(f, workload_create(), (cpmq_worker_config){.drain = true});
    pickups seen = {0};

    for (int32_t row = 0; row < ROWS; row++)
        items[row] = (cpmq_item){"A", row / EDITS, 1};
    assert_ok(f->q, cpmq_create_many(f->q, items, ROWS));
    config.handler = count_pickups;
    config.user = &seen;
    assert_int_equal(cpmq_worker_run(worker_open(&config)), CPMQ_OK);
    assert_in_range(seen.messages, OBJECTS, OBJECTS + OBJECTS / 5);
    assert_in_range(seen.count, 1, OBJECTS / 2);
    assert_stats(f->q, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_backlog_comes_in_full_batches),
        TEST(a_batch_is_filled_from_several_pickups_however_short_the_wait),
        TEST(a_batch_waits_to_fill_and_a_stop_hands_it_back),
        TEST(a_batch_that_does_not_fill_goes_once_its_wait_is_over),
        TEST(each_message_of_a_batch_has_its_own_reason),
        TEST(an_edit_waits_for_the_batch_that_has_its_object),
        TEST(pickups_grow_though_duplicates_lie_side_by_side),
    };

    return run_on_targets(ON_EACH_KIND, tests, COUNT(tests));
}
