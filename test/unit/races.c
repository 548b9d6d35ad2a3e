/* Each step of the portable pickup, with a competitor let in just before it. */
#include "unit.h"

static const char OTHER_CHECKGUID[] = "0123456789ABCDEF0123456789ABCDEF";

static void reserve_one(void *f)
{
    memory_reserve(((fixture *)f)->user, "competitor", OTHER_CHECKGUID, 1);
}

static void reserve_fifty(void *f)
{
    memory_reserve(((fixture *)f)->user, "competitor", OTHER_CHECKGUID, 50);
}

static void create_an_edit(void *f)
{
    put(fixture_open(f, NULL), "A", 1);
}

static void a_lost_race_moves_on_to_the_next_candidate_without_searching_again(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 5);
    add_hook(f, MEMORY_LOCK, .times = 3, .act = reserve_one, .user = f);
    assert_int_equal(take(f->q, "A", "worker").object_id, 2);
    assert_int_equal(counters_of(f->q).lost_races, 3);
    assert_int_equal(memory_calls(f->user, MEMORY_CANDIDATES), 1);
}

static void losing_every_candidate_is_no_false_empty(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 0, 50);
    add_hook(f, MEMORY_LOCK, .act = reserve_fifty, .user = f);
    assert_int_equal(take(f->q, "A", "worker").object_id, 0);
}

static void losing_the_last_message_is_a_true_empty(void **state)
{
    fixture *f = *state;

    put(f->q, "A", 1);
    add_hook(f, MEMORY_LOCK, .act = reserve_one, .user = f);
    assert_empty(f->q, "A");
    assert_string_equal(list_live(f->q, "A").entries->service, "competitor");
}

static void a_worker_that_is_always_outrun_still_gets_a_message(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 5000);
    add_hook(f, MEMORY_LOCK, .times = MEMORY_ALWAYS, .act = reserve_fifty, .user = f);
    assert_int_equal(take_batch(f->q, "A", "worker", 1).count, 1);
    assert_true(take_batch(f->q, "A", "worker", 10).count > 0);
}

static void reserve_and_replace(void *f)
{
    reserve_fifty(f);
    put_at(f, (int32_t)memory_count(((fixture *)f)->user, CPMQ_HELD) + 1, 0);
    sleep_ms(1);
}

static void losing_until_the_time_limit_is_busy_and_not_empty(void **state)
{
    fixture *f = *state;
    cpmq *q = fixture_open(f, &(cpmq_options){.recovery_timeout_ms = 50});

    put(q, "A", 1);
    add_hook(f, MEMORY_LOCK, .times = MEMORY_ALWAYS, .act = reserve_and_replace, .user = f);
    assert_status(q, cpmq_next(q, "A", "worker", 0, &(cpmq_message){0}), CPMQ_ERR_BUSY);
    memory_clear_hooks(f->user);
    take(q, "A", "worker");
}

static void reserve_under_our_name(void *f)
{
    memory_reserve(((fixture *)f)->user, "worker", OTHER_CHECKGUID, 1);
}

static void the_checkguid_decides_when_the_competitor_has_the_same_service_name(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 2);
    add_hook(f, MEMORY_LOCK, .act = reserve_under_our_name, .user = f);
    assert_int_equal(take(f->q, "A", "worker").object_id, 1);
    assert_stats(f->q, "A: 2 held");
}

static void complete_one(void *f)
{
    cpmq *competitor = fixture_open(f, NULL);

    finish(competitor, "competitor", take(competitor, "A", "competitor"), "OK");
}

static void a_candidate_that_is_gone_is_a_lost_race(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 2);
    add_hook(f, MEMORY_LOCK, .act = complete_one, .user = f);
    assert_int_equal(take(f->q, "A", "worker").object_id, 1);
}

static void reset_and_reserve(void *f)
{
    assert_ok(NULL, cpmq_reset(fixture_open(f, NULL), "worker", NULL));
    reserve_under_our_name(f);
}

static void a_reservation_that_is_overwritten_before_the_read_back_is_not_handed_out(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 2);
    add_hook(f, MEMORY_SELECT(CPMQ_SELECT_GUIDS), .act = reset_and_reserve, .user = f);
    assert_int_equal(take(f->q, "A", "worker").object_id, 1);
}

static void a_batch_hands_out_only_the_races_that_it_won(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 4);
    add_hook(f, MEMORY_LOCK, .act = reserve_one, .user = f);
    assert_string_equal(ids(take_batch(f->q, "A", "worker", 4)), "3 2 1");
    assert_int_equal(counters_of(f->q).lost_races, 1);
}

static void a_batch_takes_as_many_calls_as_a_single_message(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 1, 500);
    put_range(f->q, "A", 1, 500);
    finish_batch(f->q, "worker", take_batch(f->q, "A", "worker", 500), "OK");
    for (memory_slot slot = MEMORY_CANDIDATES; slot < MEMORY_ANY_SLOT; slot++)
        assert_in_range(memory_calls(f->user, slot), 0, 10);
    assert_int_equal(memory_calls(f->user, MEMORY_LOCK), 1);
    assert_int_equal(memory_calls(f->user, MEMORY_SETTLE), 1);
    assert_stats(f->q, "");
}

static void batches_fill_though_duplicates_lie_side_by_side(void **state)
{
    fixture *f = *state;

    for (int32_t row = 10; row < 100; row++)
        put(f->q, "A", row / 10);
    assert_string_equal(ids(take_batch(f->q, "A", "worker", 4)), "9");
    assert_string_equal(ids(take_batch(f->q, "A", "worker", 4)), "8 7 6 5");
    assert_stats(f->q, "A: 40 free, 5 held");
}

static void a_pickup_that_loses_removes_no_duplicate(void **state)
{
    fixture *f = *state;

    put(f->q, "A", 2);
    put(f->q, "A", 1);
    put(f->q, "A", 1);
    add_hook(f, MEMORY_LOCK, .act = reserve_one, .user = f);
    take(f->q, "A", "worker");
    assert_stats(f->q, "A: 1 free, 2 held");
}

static void a_duplicate_that_a_competitor_takes_at_the_last_moment_is_not_removed(void **state)
{
    fixture *f = *state;

    put(f->q, "A", 1);
    put(f->q, "A", 1);
    const memory_hook *hook =
        add_hook(f, MEMORY_MOVE(CPMQ_DELETE_FREE), .act = reserve_one, .user = f);
    take(f->q, "A", "worker");
    assert_int_equal(hook->fired, 1);
    assert_stats(f->q, "A: 2 held");
    assert_int_equal(counters_of(f->q).coalesced, 0);
}

static void an_edit_after_the_reservation_is_never_removed(void **state)
{
    fixture *f = *state;
    const memory_slot steps[] = {MEMORY_LOCK, MEMORY_SELECT(CPMQ_SELECT_GUIDS),
                                 MEMORY_SELECT(CPMQ_SELECT_DUPLICATES),
                                 MEMORY_MOVE(CPMQ_DELETE_FREE)};

    for (size_t i = 0; i < COUNT(steps); i++) {
        put(f->q, "A", 1);
        put(f->q, "A", 1);
        add_hook(f, steps[i], .after = true, .act = create_an_edit, .user = f);
        finish(f->q, "worker", take(f->q, "A", "worker"), "OK");
        assert_drains(f->q, "A", "1");
    }
}

/* The reservation is reset and completed elsewhere. Then an edit with an early time commits. */
static void complete_elsewhere_then_edit(void *f)
{
    assert_ok(NULL, cpmq_reset(fixture_open(f, NULL), "worker", NULL));
    complete_one(f);
    put_at(f, 1, 0);
}

static void a_pickup_that_has_lost_its_reservation_coalesces_nothing(void **state)
{
    fixture *f = *state;

    put(f->q, "A", 1);
    add_hook(f, MEMORY_SELECT(CPMQ_SELECT_DUPLICATES), .act = complete_elsewhere_then_edit,
             .user = f);
    cpmq_message stale = take(f->q, "A", "worker");
    assert_status(f->q, cpmq_dispatch(f->q, "worker", &stale, "OK"), CPMQ_ERR_LOST);
    assert_stats(f->q, "A: 1 free");
}

static void create_and_reserve_an_edit(void *f)
{
    create_an_edit(f);
    reserve_one(f);
}

static void
an_exclusive_pickup_gives_way_to_a_competitor_that_its_search_could_not_see(void **state)
{
    fixture *f = *state;

    put(f->q, "A", 2);
    put(f->q, "A", 1);
    add_hook(f, MEMORY_LOCK, .act = create_and_reserve_an_edit, .user = f);
    assert_string_equal(ids(take_exclusive(f->q, "A", "worker", 1)), "2");

    listing all = list_live(f->q, "A");
    assert_string_equal(states(all), "1:held 1:free 2:held");
    assert_int_equal(all.entries[1].attempts, 0);
}

static void an_exclusive_batch_gives_up_only_the_contested_object(void **state)
{
    fixture *f = *state;

    put_range(f->q, "A", 0, 2);
    add_hook(f, MEMORY_LOCK, .after = true, .act = create_and_reserve_an_edit, .user = f);
    assert_string_equal(ids(take_exclusive(f->q, "A", "worker", 3)), "2 0");
    assert_stats(f->q, "A: 1 free, 3 held");
}

static void hand_back_and_take_again(void *f)
{
    cpmq *other = fixture_open(f, NULL);

    assert_ok(other, cpmq_reset(other, "worker", NULL));
    take(other, "A", "worker");
}

static void a_reset_does_not_free_a_pickup_that_came_after_it_looked(void **state)
{
    fixture *f = *state;
    uint64_t count = 1;

    put(f->q, "A", 1);
    take(f->q, "A", "worker");
    add_hook(f, MEMORY_SETTLE, .act = hand_back_and_take_again, .user = f);
    assert_ok(f->q, cpmq_reset(f->q, "worker", &count));
    assert_int_equal(count, 0);
    assert_stats(f->q, "A: 1 held");
}

static void a_stale_dispatch_whose_answer_is_lost_is_still_refused(void **state)
{
    fixture *f = *state;

    put(f->q, "A", 1);
    cpmq_message stale = take(f->q, "A", "worker");
    hand_back_and_take_again(f);
    add_hook(f, MEMORY_SETTLE, .after = true, .status = CPMQ_ERR_DISCONNECTED);
    assert_status(f->q, cpmq_dispatch(f->q, "worker", &stale, "OK"), CPMQ_ERR_LOST);
    assert_stats(f->q, "A: 1 held");
}

static void a_retry_by_guid_never_takes_an_attempt_back(void **state)
{
    fixture *f = *state;

    put(f->q, "A", 1);
    cpmq_message message = take(f->q, "A", "worker");
    add_hook(f, MEMORY_SETTLE, .act = hand_back_and_take_again, .user = f);
    cpmq_status status = cpmq_dispatch_guid(f->q, "worker", message.guid, "RETRY");
    assert_int_equal(list_live(f->q, "A").entries->attempts, status == CPMQ_OK ? 2 : 1);
}

static bool pass_on_with_another_checkguid(void *sink, const cpmq_row *row)
{
    const cpmq_sink *core = sink;
    cpmq_row changed = *row;

    changed.checkguid = OTHER_CHECKGUID;
    changed.service = "worker";
    return core->row(core->user, &changed);
}

/* A one-statement pickup that sends rows which it has not reserved. */
static cpmq_status lying_claim(cpmq_conn *conn, cpmq_claim *claim, const cpmq_sink *sink)
{
    cpmq_sink core = *sink;

    return memory_backend.candidates(conn, &claim->search,
                                     &(cpmq_sink){pass_on_with_another_checkguid, &core});
}

static cpmq_status open_with_full_claim(const cpmq_endpoint *endpoint, cpmq_conn **conn,
                                        unsigned *traits)
{
    cpmq_status status = memory_backend.open(endpoint, conn, traits);

    *traits = CPMQ_TRAIT_FULL_CLAIM;
    return status;
}

static void the_checkguid_is_verified_on_a_backends_own_pickup_too(void **state)
{
    cpmq_backend liar = memory_backend;

    liar.open = open_with_full_claim;
    liar.claim = lying_claim;
    cpmq *q = open_with(*state, &liar, &(cpmq_options){.recovery_timeout_ms = 20});
    put(q, "A", 1);
    assert_status(q, cpmq_next(q, "A", "worker", 0, &(cpmq_message){0}), CPMQ_ERR_BUSY);
    assert_int_equal(counters_of(q).picked_up, 0);
}

static void a_single_writer_dispatches_and_picks_up_in_one_commit_and_idles_in_none(void **state)
{
    fixture *f = *state;
    const cpmq_request request = {.queues = "A", .service = "worker"};
    size_t count = 0;

    cpmq *q = open_with(f, &memory_backend_single_writer, NULL);
    assert_empty(q, "A");
    assert_int_equal(memory_calls(f->user, MEMORY_BEGIN), 0);

    put(q, "A", 1);
    put(q, "A", 2);
    cpmq_message message = take(q, "A", "worker");
    cpmq_outcome outcome = {&message, "OK", CPMQ_EMPTY};
    unsigned before = memory_calls(f->user, MEMORY_END);

    /* The first commit is refused, so the dispatch inside it must be made again. */
    add_hook(f, MEMORY_END, .status = CPMQ_ERR_BUSY);
    assert_ok(q, cpmq_dispatch_next(q, &request, &outcome, 1, &message, 1, &count));
    assert_int_equal(outcome.status, CPMQ_OK);
    assert_int_equal(memory_calls(f->user, MEMORY_END) - before, 2);
    assert_string_equal(states(list_live(q, "A")), "1:held");
}

UNIT_MAIN(TEST(a_lost_race_moves_on_to_the_next_candidate_without_searching_again),
          TEST(losing_every_candidate_is_no_false_empty),
          TEST(losing_the_last_message_is_a_true_empty),
          TEST(a_worker_that_is_always_outrun_still_gets_a_message),
          TEST(losing_until_the_time_limit_is_busy_and_not_empty),
          TEST(the_checkguid_decides_when_the_competitor_has_the_same_service_name),
          TEST(a_candidate_that_is_gone_is_a_lost_race),
          TEST(a_reservation_that_is_overwritten_before_the_read_back_is_not_handed_out),
          TEST(a_batch_hands_out_only_the_races_that_it_won),
          TEST(a_batch_takes_as_many_calls_as_a_single_message),
          TEST(batches_fill_though_duplicates_lie_side_by_side),
          TEST(a_pickup_that_loses_removes_no_duplicate),
          TEST(a_duplicate_that_a_competitor_takes_at_the_last_moment_is_not_removed),
          TEST(an_edit_after_the_reservation_is_never_removed),
          TEST(a_pickup_that_has_lost_its_reservation_coalesces_nothing),
          TEST(an_exclusive_pickup_gives_way_to_a_competitor_that_its_search_could_not_see),
          TEST(an_exclusive_batch_gives_up_only_the_contested_object),
          TEST(a_reset_does_not_free_a_pickup_that_came_after_it_looked),
          TEST(a_stale_dispatch_whose_answer_is_lost_is_still_refused),
          TEST(a_retry_by_guid_never_takes_an_attempt_back),
          TEST(the_checkguid_is_verified_on_a_backends_own_pickup_too),
          TEST(a_single_writer_dispatches_and_picks_up_in_one_commit_and_idles_in_none))
