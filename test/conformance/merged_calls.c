/* The pool's own calls: each caller gets its own result, whoever shares its commit. */
#include "conformance.h"

#include <stdatomic.h>

enum { THREADS = 16, ROUNDS = 10 };

typedef struct callers {
    cpmq_pool *pool;
    atomic_int deliveries[THREADS * ROUNDS];
    atomic_int holders[2];
    atomic_int finished;
    atomic_bool waiter_returned;
    cpmq_message locked, held[THREADS];
    plain *locker;
} callers;

#define assert_pooled(error, call, expected) check_pooled(error, call, expected, __LINE__)

static void check_pooled(const cpmq_error *error, cpmq_status status, cpmq_status expected,
                         int line)
{
    if (status != expected)
        fail_at(__FILE__, line, "\"%s\", not \"%s\": %s", cpmq_status_text(status),
                cpmq_status_text(expected), status >= CPMQ_ERR_INVALID ? error->message : "");
}

static void create(cpmq_pool *pool, const char *queue, unsigned id)
{
    cpmq_error error;

    assert_pooled(&error, cpmq_pool_create(pool, &(cpmq_item){queue, (int32_t)id, 1}, 1, &error),
                  CPMQ_OK);
}

static cpmq_message next(cpmq_pool *pool, const char *queues, const char *service)
{
    cpmq_message message;
    cpmq_error error;

    assert_pooled(&error, cpmq_pool_next(pool, queues, service, &message, &error), CPMQ_OK);
    return message;
}

static void dispatch(cpmq_pool *pool, const char *service, cpmq_message message, const char *reason)
{
    cpmq_error error;

    assert_pooled(&error, cpmq_pool_dispatch(pool, service, &message, reason, &error), CPMQ_OK);
}

static void a_lone_caller_gets_what_a_handle_would(void **state)
{
    fixture *f = *state;
    cpmq_pool *pool = pool_for(f, &(cpmq_options){.retry_delay_ms = HOUR_MS}, 2);
    const cpmq_item items[] = {{"A", 1, 1}, {"B", 2, 1}, {"A", 3, 1}, {"A", 3, 1}};
    cpmq_error error;

    assert_pooled(&error, cpmq_pool_next(pool, "A", "w", &(cpmq_message){0}, &error), CPMQ_EMPTY);
    assert_pooled(&error, cpmq_pool_create(pool, items, COUNT(items), &error), CPMQ_OK);
    assert_stats(f->q, "A: 3 free; B: 1 free");

    cpmq_message message = next(pool, "A,B", "w");
    assert_int_equal(message.object_id, 3);
    dispatch(pool, "w", message, "RETRY: busy");
    assert_pooled(&error, cpmq_pool_dispatch(pool, "w", &message, "OK", &error), CPMQ_ERR_LOST);
    assert_contains(error.message, message.guid);

    message = next(pool, "A,B", "w");
    assert_pooled(&error, cpmq_pool_dispatch_guid(pool, "w", message.guid, "unreadable", &error),
                  CPMQ_OK);
    assert_stats(f->q, "A: 1 free, 1 waiting; B: 1 dead");
}

/* Four threads share a queue, and name it in two ways. Each creates before it takes. */
static void work_in_one_of_four_queues(void *argument, unsigned thread)
{
    callers *all = argument;
    const char *queue = text("Q%u", thread % 4);
    const char *queues = thread & 4 ? queue : text("IDLE,%s", queue);
    const char *service = text("service%u", thread);
    cpmq_error error;

    for (unsigned round = 0; round < ROUNDS; round++) {
        create(all->pool, queue, thread * ROUNDS + round);
        cpmq_message message = next(all->pool, queues, service);

        assert_string_equal(message.queue, queue);
        all->deliveries[message.object_id]++;
        if (round == 0)
            dispatch(all->pool, service, message, service);
        else if (round % 2)
            dispatch(all->pool, service, message, "OK");
        else
            assert_pooled(&error,
                          cpmq_pool_dispatch_guid(all->pool, service, message.guid, "OK", &error),
                          CPMQ_OK);
    }
}

static void threads_with_their_own_services_and_queue_lists_get_their_own_messages(void **state)
{
    fixture *f = *state;
    callers all = {.pool = pool_for(f, NULL, 2)};

    run_threads(THREADS, work_in_one_of_four_queues, &all);
    for (size_t i = 0; i < COUNT(all.deliveries); i++)
        assert_int_equal(all.deliveries[i], 1);
    assert_int_equal(list_live(f->q, NULL).count, 0);

    listing dead = list_dead(f->q, NULL);
    assert_int_equal(dead.count, THREADS);
    for (size_t i = 0; i < dead.count; i++)
        assert_string_equal(dead.entries[i].reason, dead.entries[i].service);
}

static void work_in_a_queue_of_ones_own(callers *all, unsigned thread)
{
    const char *name = text("own%u", thread);

    for (unsigned round = 0; round < ROUNDS; round++) {
        create(all->pool, name, round);
        cpmq_message message = next(all->pool, name, name);

        assert_int_equal(message.object_id, round);
        dispatch(all->pool, name, message, "OK");
    }
    all->finished++;
}

static void make_every_mistake(cpmq_pool *pool, unsigned thread)
{
    const cpmq_item half_bad[] = {{"A", 1, 1}, {"A,B", 1, 1}};
    const char *service = text("careless%u", thread);
    cpmq_message message = {0};
    cpmq_error error;

    assert_pooled(&error, cpmq_pool_create(pool, half_bad, 2, &error), CPMQ_ERR_INVALID);
    assert_contains(error.message, "comma");
    assert_pooled(&error, cpmq_pool_next(pool, "A", "", &message, &error), CPMQ_ERR_INVALID);
    assert_contains(error.message, "service");
    assert_pooled(&error, cpmq_pool_next(pool, ",", service, &message, &error), CPMQ_ERR_INVALID);
    assert_pooled(&error, cpmq_pool_next(pool, "A", service, &message, &error), CPMQ_EMPTY);
    assert_pooled(&error, cpmq_pool_dispatch(pool, service, &message, "OK", &error),
                  CPMQ_ERR_INVALID);

    const char *guid = text("%032u", thread);
    assert_pooled(&error, cpmq_pool_dispatch_guid(pool, service, guid, "\xFF", &error),
                  CPMQ_ERR_INVALID);
    assert_contains(error.message, "reason");
    assert_pooled(&error, cpmq_pool_dispatch_guid(pool, service, guid, "OK", &error),
                  CPMQ_ERR_LOST);
    assert_contains(error.message, guid);
    assert_contains(error.message, service);
}

static void work_or_make_mistakes(void *argument, unsigned thread)
{
    callers *all = argument;

    if (thread % 2 == 0)
        work_in_a_queue_of_ones_own(all, thread);
    for (int round = 0; round < ROUNDS && thread % 2; round++)
        make_every_mistake(all->pool, thread);
}

static void one_threads_bad_input_or_lost_reservation_fails_no_other(void **state)
{
    fixture *f = *state;
    callers all = {.pool = pool_for(f, NULL, 1)};

    run_threads(THREADS, work_or_make_mistakes, &all);
    assert_stats(f->q, "");
}

static void work_or_wait_for_the_lock(void *argument, unsigned thread)
{
    callers *all = argument;

    if (thread == 0) {
        dispatch(all->pool, "waiter", all->locked, "OK");
        all->waiter_returned = true;
    } else if (thread == 1) {
        EVENTUALLY(all->finished == THREADS - 2);
        assert_false(all->waiter_returned);
        plain_rollback(all->locker);
    } else {
        work_in_a_queue_of_ones_own(all, thread);
    }
}

static void one_threads_wait_for_a_lock_holds_up_no_other(void **state)
{
    fixture *f = *state;
    const cpmq_options patient = {.statement_timeout_ms = HOUR_MS, .recovery_timeout_ms = HOUR_MS};
    callers all = {.locker = fixture_sql(f), .pool = pool_for(f, &patient, 2)};

    if (f->engine == ENGINE_SQLITE)
        skip(); /* it has one lock for all writers */
    put(f->q, "A", 1);
    all.locked = take(f->q, "A", "waiter");
    plain_begin(all.locker);
    plain_run(all.locker, "UPDATE oscpmqueue SET ostype = 2 WHERE messageguid = '%s'",
              all.locked.guid);
    run_threads(THREADS, work_or_wait_for_the_lock, &all);
    assert_stats(f->q, "");
}

static void dispatch_a_neighbours_message(void *argument, unsigned thread)
{
    callers *all = argument;
    const char *guid = all->held[(thread + 1) % THREADS].guid;
    cpmq_error error;

    for (int round = 0; round < ROUNDS; round++)
        assert_pooled(&error,
                      cpmq_pool_dispatch_guid(all->pool, text("w%u", thread), guid, "OK", &error),
                      CPMQ_ERR_LOST);
}

static void dispatch_ones_own_message(void *argument, unsigned thread)
{
    callers *all = argument;
    const char *guid = all->held[thread].guid;
    cpmq_error error;

    assert_pooled(&error,
                  cpmq_pool_dispatch_guid(all->pool, text("w%u", thread), guid, "OK", &error),
                  CPMQ_OK);
}

static void threads_that_dispatch_by_guid_end_only_what_their_own_service_holds(void **state)
{
    fixture *f = *state;
    callers all = {.pool = pool_for(f, NULL, THREADS)};

    put_range(f->q, "A", 1, THREADS);
    for (unsigned i = 0; i < THREADS; i++)
        all.held[i] = take(f->q, "A", text("w%u", i));
    run_threads(THREADS, dispatch_a_neighbours_message, &all);
    assert_stats(f->q, text("A: %d held", THREADS));
    run_threads(THREADS, dispatch_ones_own_message, &all);
    assert_stats(f->q, "");
}

static void end_the_same_reservation(void *argument, unsigned thread)
{
    callers *all = argument;
    cpmq_error error;
    cpmq_status status = thread % 2 ? cpmq_pool_dispatch(all->pool, "w", &all->locked, "OK", &error)
                                    : cpmq_pool_dispatch_guid(all->pool, "w", all->locked.guid,
                                                              "unreadable", &error);

    if (status == CPMQ_OK)
        all->finished++;
    else
        assert_pooled(&error, status, CPMQ_ERR_LOST);
}

static void threads_that_dispatch_one_message_through_a_pool_have_one_winner(void **state)
{
    fixture *f = *state;
    callers all = {.pool = pool_for(f, NULL, 1)};

    for (int round = 1; round <= 5; round++) {
        put(f->q, "A", round);
        all.locked = take(f->q, "A", "w");
        run_threads(THREADS, end_the_same_reservation, &all);
        assert_int_equal(all.finished, round);
    }
}

static void edit_and_process_two_objects(void *argument, unsigned thread)
{
    callers *all = argument;
    const char *service = text("service%u", thread);

    for (unsigned round = 0; round < ROUNDS; round++) {
        cpmq_message message;
        cpmq_error error;

        create(all->pool, "A", round % 2);
        cpmq_status status = cpmq_pool_next(all->pool, "A", service, &message, &error);
        if (status == CPMQ_EMPTY)
            continue;
        assert_pooled(&error, status, CPMQ_OK);
        assert_int_equal(++all->holders[message.object_id], 1);
        sleep_ms(1);
        all->holders[message.object_id]--;
        dispatch(all->pool, service, message, "OK");
        all->finished++;
    }
}

static void threads_never_get_one_object_together_from_an_exclusive_queue(void **state)
{
    fixture *f = *state;
    callers all = {.pool = pool_for(f, &(cpmq_options){.recovery_timeout_ms = HOUR_MS}, 3)};

    store_setting(f->q, "A", CPMQ_SETTING_EXCLUSIVE, 1);
    run_threads(THREADS, edit_and_process_two_objects, &all);
    assert_true(all.finished > 0);
    drain(f->q, "A");
    assert_stats(f->q, "");
}

TEST_GROUP(merged_calls_tests, TEST(a_lone_caller_gets_what_a_handle_would),
           TEST(threads_with_their_own_services_and_queue_lists_get_their_own_messages),
           TEST(one_threads_bad_input_or_lost_reservation_fails_no_other),
           TEST(one_threads_wait_for_a_lock_holds_up_no_other),
           TEST(threads_that_dispatch_by_guid_end_only_what_their_own_service_holds),
           TEST(threads_that_dispatch_one_message_through_a_pool_have_one_winner),
           TEST(threads_never_get_one_object_together_from_an_exclusive_queue));
