/* An exclusive pickup never takes an object that anyone holds in the same queue. */
#include "foreign.h"

static void an_object_is_passed_over_until_its_holder_is_done(void **state)
{
    fixture *f = *state;
    cpmq *other = fixture_open(f, NULL);

    put(f->q, "A", 1);
    cpmq_message running = take(f->q, "A", "slow");
    put(f->q, "A", 1);
    assert_int_equal(take_exclusive(other, "A", "quick", 1).count, 0);
    assert_int_equal(take_exclusive(f->q, "A", "slow", 5).count, 0);
    assert_stats(f->q, "A: 1 free, 1 held");

    finish(f->q, "slow", running, "OK");
    batch taken = take_exclusive(other, "A", "quick", 1);
    assert_string_equal(ids(taken), "1");
    assert_int_equal(taken.messages->attempts, 0);
}

static void blocked_objects_do_not_hold_up_others(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", -2, 300);
    take_batch(f->q, "A", "slow", 300);
    put_range(f->q, "A", 1, 300);
    assert_string_equal(ids(take_exclusive(f->q, "A", "quick", 1)), "0");
    assert_string_equal(ids(take_exclusive(f->q, "A", "quick", 10)), "-1 -2");
    assert_stats(f->q, "A: 300 free, 303 held");
}

/* Such a pickup reserves first, and looks for other holders afterwards. */
static void a_large_pickup_in_a_busy_queue_passes_over_held_objects_too(void **state)
{
    fixture *f = *state;
    cpmq *busy = fixture_open(f, NULL);

    put_range(f->q, "A", -2, 300);
    take_batch(f->q, "A", "slow", 300);
    assert_string_equal(ids(take_exclusive(busy, "A", "quick", 1)), "0");
    put_range(f->q, "A", 1, 300);
    assert_string_equal(ids(take_exclusive(busy, "A", "quick", 100)), "-1 -2");
    assert_stats(f->q, "A: 300 free, 303 held");
    assert_in_range(counters_of(busy).lost_races, 0, 100);
    assert_int_equal(take(f->q, "A", "overlapping").attempts, 0);
}

static void only_the_same_queue_id_and_type_block(void **state)
{
    fixture *f = *state;
    const cpmq_item items[] = {{"B", 1, 1}, {"a", 1, 1}, {"A", 2, 1}, {"A", 1, 2}, {"A", 1, 1}};

    put(f->q, "A", 1);
    take(f->q, "A", "slow");
    assert_ok(f->q, cpmq_create_many(f->q, items, COUNT(items)));
    assert_int_equal(take_exclusive(f->q, "A,B,a", "quick", 10).count, 4);
    assert_stats(f->q, "A: 1 free, 3 held; B: 1 held; a: 1 held");
}

static void waiting_and_dead_messages_do_not_block(void **state)
{
    cpmq *q = fixture_open(*state, &(cpmq_options){.retry_delay_ms = HOUR_MS});

    put_range(q, "A", 1, 2);
    finish(q, "worker", take(q, "A", "worker"), "RETRY");
    finish(q, "worker", take(q, "A", "worker"), "unreadable");
    put_range(q, "A", 1, 2);
    assert_string_equal(ids(take_exclusive(q, "A", "worker", 10)), "2 1");
}

static void an_exclusive_pickup_coalesces_too(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 2);
    put_range(f->q, "A", 1, 2);
    assert_string_equal(ids(take_exclusive(f->q, "A", "worker", 10)), "2 1");
    assert_stats(f->q, "A: 2 held");
}

static void another_programs_hold_blocks_too(void **state)
{
    fixture *f = *state;

    foreign_insert(f, .id = 1, .service = "legacy");
    put(f->q, "A", 1);
    assert_int_equal(take_exclusive(f->q, "A", "worker", 1).count, 0);
}

static void the_setting_makes_every_kind_of_pickup_in_its_queue_exclusive(void **state)
{
    fixture *f = *state;
    const cpmq_item edits[] = {{"B", 1, 1}, {"A", 1, 1}};
    cpmq_pool *pool = pool_for(f, NULL, 1);
    cpmq_message message;

    store_setting(f->q, "A", CPMQ_SETTING_EXCLUSIVE, 1);
    assert_ok(f->q, cpmq_create_many(f->q, edits, COUNT(edits)));
    cpmq_message running = take(f->q, "A", "slow");
    take(f->q, "B", "slow");
    assert_ok(f->q, cpmq_create_many(f->q, edits, COUNT(edits)));

    cpmq *other = fixture_open(f, NULL);
    assert_empty(other, "A");
    assert_int_equal(take_batch(other, "A", "quick", 5).count, 0);
    assert_status(NULL, cpmq_pool_next(pool, "A", "quick", &message, NULL), CPMQ_EMPTY);
    assert_string_equal(take(other, "A,B", "quick").queue, "B");

    finish(f->q, "slow", running, "OK");
    assert_string_equal(take(other, "A,B", "quick").queue, "A");
}

static void the_setting_makes_a_borrowed_connection_pass_over_a_held_object(void **state)
{
    fixture *f = *state;
    plain *host = fixture_sql(f);

    store_setting(f->q, "A", CPMQ_SETTING_EXCLUSIVE, 1);
    put_range(f->q, "A", 1, 3);
    take(f->q, "A", "slow");
    put(f->q, "A", 3);

    cpmq *q = plain_borrow(host, NULL);
    assert_int_equal(take(q, "A", "quick").object_id, 2);
    plain_begin(host);
    assert_int_equal(take(q, "A", "quick").object_id, 1);
    put(q, "A", 1);
    assert_empty(q, "A");
    plain_commit(host);
    assert_stats(f->q, "A: 2 free, 3 held");
}

TEST_GROUP(exclusive_tests, TEST(an_object_is_passed_over_until_its_holder_is_done),
           TEST(blocked_objects_do_not_hold_up_others),
           TEST(a_large_pickup_in_a_busy_queue_passes_over_held_objects_too),
           TEST(only_the_same_queue_id_and_type_block),
           TEST(waiting_and_dead_messages_do_not_block), TEST(an_exclusive_pickup_coalesces_too),
           TEST(another_programs_hold_blocks_too),
           TEST(the_setting_makes_every_kind_of_pickup_in_its_queue_exclusive),
           TEST(the_setting_makes_a_borrowed_connection_pass_over_a_held_object));
