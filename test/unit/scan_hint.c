/*
 * The three promises of the scan hint: arrivals come first, "empty" is true, and
 * nothing is passed over for more than a second. The backend here leaves out
 * all that it is allowed to.
 */
#include "unit.h"

enum { BACKLOG = 1000, SECOND_US = 1000000 };

static const int64_t MINUTE_US = INT64_C(60) * SECOND_US;

/* Completes messages until one is found by a search that skipped. */
static void work_until_skipping(const fixture *f, cpmq *q, const char *queues)
{
    unsigned before = memory_hinted_searches(f->user);

    for (int i = 0; memory_hinted_searches(f->user) < before + 2; i++) {
        assert_in_range(i, 0, BACKLOG / 2);
        finish(q, "worker", take(q, queues, "worker"), "OK");
    }
}

/* `held` becomes the newest message of the backlog, which f->q holds inside the skipped range. */
static cpmq *start_skipping(const fixture *f, const char *queues, cpmq_message *held)
{
    cpmq *q = open_with(f, &memory_backend_keeping_rows, &(cpmq_options){.retry_delay_ms = 1});

    make_old_backlog(f, BACKLOG);
    *held = take(f->q, "A", "other");
    work_until_skipping(f, q, queues);
    return q;
}

static void skipping_keeps_the_order_of_several_queues(void **state)
{
    fixture *f = *state;
    cpmq *q = open_with(f, &memory_backend_keeping_rows, NULL);
    const char *const queues[] = {"A", "B", "B", "C", "A", "A", "A"};

    for (int32_t id = 1; id <= BACKLOG; id++)
        put(f->q, id == 3 ? "RARE" : queues[(size_t)id % COUNT(queues)], id);
    memory_advance_clock(f->user, 60000);
    for (int32_t id = BACKLOG; id > 0;) {
        batch taken = take_batch(q, "A,B,C,RARE,IDLE", "worker", 1 + (size_t)id % 5);

        assert_true(taken.count > 0);
        for (size_t i = 0; i < taken.count; i++)
            assert_int_equal(taken.messages[i].object_id, id--);
        finish_batch(q, "worker", taken, "OK");
    }
    assert_true(memory_hinted_searches(f->user) > 100);
}

static void a_new_arrival_comes_first_in_any_listed_queue(void **state)
{
    fixture *f = *state;
    cpmq *q = start_skipping(f, "A,IDLE", &(cpmq_message){0});

    for (int32_t id = -1; id >= -50; id--) {
        put(f->q, id % 2 ? "A" : "IDLE", id);
        assert_int_equal(take(q, "A,IDLE", "worker").object_id, id);
        assert_true(take(q, "A,IDLE", "worker").object_id > 0);
    }
}

static void an_arrival_whose_time_is_cut_to_a_whole_second_comes_first(void **state)
{
    fixture *f = *state;

    /* Late in a second, where the cut is deepest. */
    memory_advance_clock(f->user, 1800 - memory_now_us(f->user) / 1000 % 1000);
    cpmq *q = start_skipping(f, "A", &(cpmq_message){0});
    put_at(f, -1, memory_now_us(f->user) / SECOND_US * SECOND_US);
    assert_int_equal(take(q, "A", "worker").object_id, -1);
}

static void a_message_from_the_future_does_not_hide_later_arrivals(void **state)
{
    fixture *f = *state;
    cpmq *q = start_skipping(f, "A", &(cpmq_message){0});

    put_at(f, -1, memory_now_us(f->user) + 60 * MINUTE_US + 1);
    assert_int_equal(take(q, "A", "worker").object_id, -1);
    work_until_skipping(f, q, "A");
    put(f->q, "A", -2);
    assert_int_equal(take(q, "A", "worker").object_id, -2);
}

static void all_of_the_future_is_skipped_and_read_again_within_a_second(void **state)
{
    fixture *f = *state;
    int64_t ahead_us = memory_now_us(f->user) + 60 * MINUTE_US;
    cpmq *q = open_with(f, &memory_backend_keeping_rows, NULL);

    for (int32_t id = 1; id <= BACKLOG; id++)
        put_at(f, id, ahead_us + id);
    work_until_skipping(f, q, "A");
    put_at(f, -1, ahead_us + MINUTE_US);

    int32_t next = take(q, "A", "worker").object_id;
    sleep_ms(1000);
    assert_true(next > 0);
    assert_int_equal(take(q, "A", "worker").object_id, -1);
}

static void empty_is_true_whatever_lies_in_the_skipped_range(void **state)
{
    fixture *f = *state;
    cpmq_message held;
    cpmq *q = start_skipping(f, "A", &held);

    memory_reserve(f->user, "competitor", "", BACKLOG);
    assert_ok(f->q, cpmq_release(f->q, "other", &held, 1));
    put_at(f, -1, memory_now_us(f->user) - MINUTE_US / 2);
    put_at(f, -2, CPMQ_NO_TIME);
    assert_drains(q, "A", text("-1 %d -2", BACKLOG));
}

static void a_freed_or_late_message_is_found_within_a_second_of_steady_work(void **state)
{
    fixture *f = *state;
    cpmq_message held;
    cpmq *q = start_skipping(f, "A", &held);
    int found = 0;

    assert_ok(f->q, cpmq_release(f->q, "other", &held, 1));
    put_at(f, BACKLOG + 1, memory_now_us(f->user) - MINUTE_US / 2);
    for (int64_t freed_ms = now_ms(); found < 2; sleep_ms(10)) {
        bool overdue = now_ms() - freed_ms >= 1000;
        bool ours = take(q, "A", "worker").object_id >= BACKLOG;

        assert_true(ours || !overdue);
        found += ours;
    }
}

static bool keep_guid(void *guid, const cpmq_row *row)
{
    snprintf(guid, CPMQ_GUID_SIZE, "%s", row->guid);
    return false;
}

static cpmq_status claim_one(cpmq_conn *conn, cpmq_claim *claim, const cpmq_sink *sink)
{
    char guid[CPMQ_GUID_SIZE] = "";
    const char *guids[] = {guid};

    memory_backend.candidates(conn, &claim->search, &(cpmq_sink){keep_guid, guid});
    memory_backend.lock(conn, claim->checkguid, &(cpmq_lock){guid, claim->services[0]}, 1);
    return memory_backend.select(conn, &(cpmq_filter){CPMQ_SELECT_GUIDS, guids, .count = 1}, sink);
}

static void stall(void *unused)
{
    (void)unused;
    sleep_ms(500);
}

static void a_claim_that_stalls_at_its_commit_does_not_lengthen_that_second(void **state)
{
    fixture *f = *state;
    cpmq_backend claiming = memory_backend_keeping_rows;

    claiming.claim = claim_one;
    cpmq *q = open_with(f, &claiming, NULL);
    make_old_backlog(f, BACKLOG);
    cpmq_message held = take(f->q, "A", "other");
    add_hook(f, MEMORY_LOCK, .skip = 1, .act = stall);
    work_until_skipping(f, q, "A");
    assert_ok(f->q, cpmq_release(f->q, "other", &held, 1));
    sleep_ms(1000);
    assert_int_equal(take(q, "A", "worker").object_id, BACKLOG);
}

static int64_t last_ceiling_us;

static cpmq_status note_ceiling(cpmq_conn *conn, const cpmq_search *search, const cpmq_sink *sink)
{
    if (search->may_miss)
        last_ceiling_us = search->ranges->after_us;
    return memory_backend.candidates(conn, search, sink);
}

static void duplicates_that_have_just_arrived_are_skipped_too(void **state)
{
    fixture *f = *state;
    cpmq_backend noting = memory_backend;

    noting.candidates = note_ceiling;
    make_old_backlog(f, BACKLOG);
    take(f->q, "A", "other");
    memory_stop_clock(f->user);
    put(f->q, "A", BACKLOG);
    int64_t arrived_us = memory_now_us(f->user);
    memory_advance_clock(f->user, 200);

    cpmq *q = open_with(f, &noting, NULL);
    add_hook(f, MEMORY_CANDIDATES, .act = stall);
    for (int32_t id = BACKLOG - 1; id > BACKLOG - 3; id--)
        assert_int_equal(take_exclusive(q, "A", "worker", 1).messages->object_id, id);
    assert_true(last_ceiling_us >= arrived_us);
}

static void what_the_handle_frees_itself_is_never_passed_over(void **state)
{
    fixture *f = *state;
    cpmq_message held;
    cpmq *q = start_skipping(f, "A", &held);

    assert_ok(q, cpmq_release(q, "other", &held, 1));
    held = take(q, "A", "other");
    assert_int_equal(held.object_id, BACKLOG);

    finish(q, "other", held, "unreadable");
    work_until_skipping(f, q, "A");
    assert_ok(q, cpmq_dead_retry(q, NULL, NULL, NULL));
    assert_int_equal(take(q, "A", "other").object_id, BACKLOG);

    work_until_skipping(f, q, "A");
    assert_ok(q, cpmq_reset(q, "other", NULL));
    held = take(q, "A", "other");
    assert_int_equal(held.object_id, BACKLOG);

    work_until_skipping(f, q, "A");
    finish(q, "other", held, "RETRY");
    sleep_ms(20);
    assert_int_equal(take(q, "A", "other").object_id, BACKLOG);
}

static void another_queue_list_starts_afresh(void **state)
{
    fixture *f = *state;

    put(f->q, "B", -2);
    cpmq *q = start_skipping(f, "A", &(cpmq_message){0});
    put_at(f, -1, memory_now_us(f->user) - MINUTE_US / 2);
    assert_int_equal(take(q, "B,A", "worker").object_id, -1);
    assert_int_equal(take(q, "B", "worker").object_id, -2);
}

static void assert_never_skips(const fixture *f, cpmq *q)
{
    for (int i = 0; i < BACKLOG / 4; i++)
        finish(q, "worker", take(q, "A", "worker"), "OK");
    assert_int_equal(memory_hinted_searches(f->user), 0);
}

static void strict_order_and_a_borrowed_connection_never_skip(void **state)
{
    fixture *f = *state;
    cpmq *borrowed = NULL;

    make_old_backlog(f, BACKLOG);
    assert_never_skips(
        f, open_with(f, &memory_backend_keeping_rows, &(cpmq_options){.strict_order = true}));
    assert_ok(borrowed, cpmq_borrow(&borrowed, &memory_backend_keeping_rows, f->user, NULL));
    defer_close(borrowed);
    assert_never_skips(f, borrowed);
}

UNIT_MAIN(TEST(skipping_keeps_the_order_of_several_queues),
          TEST(a_new_arrival_comes_first_in_any_listed_queue),
          TEST(an_arrival_whose_time_is_cut_to_a_whole_second_comes_first),
          TEST(a_message_from_the_future_does_not_hide_later_arrivals),
          TEST(all_of_the_future_is_skipped_and_read_again_within_a_second),
          TEST(empty_is_true_whatever_lies_in_the_skipped_range),
          TEST(a_freed_or_late_message_is_found_within_a_second_of_steady_work),
          TEST(a_claim_that_stalls_at_its_commit_does_not_lengthen_that_second),
          TEST(duplicates_that_have_just_arrived_are_skipped_too),
          TEST(what_the_handle_frees_itself_is_never_passed_over),
          TEST(another_queue_list_starts_afresh),
          TEST(strict_order_and_a_borrowed_connection_never_skip))
