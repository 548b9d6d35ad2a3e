/* The scan hint on a database where the search for arrivals reads on through the removed rows. */
#include "unit.h"

enum { BACKLOG = 2000, TO_START_SKIPPING = 120, PICKUPS = 100 };

static struct searches {
    int overrun_ms; /* for a search that starts at the top */
    int delay_ms;   /* for every search, but for one in each `period` if that is set */
    int period, phase;
    int from_top, others;
} searches;

static cpmq_status open_overrunning(const cpmq_endpoint *endpoint, cpmq_conn **conn,
                                    unsigned *traits)
{
    cpmq_status status = memory_backend_keeping_rows.open(endpoint, conn, traits);

    *traits |= CPMQ_TRAIT_OVERRUNS_RANGES;
    return status;
}

static cpmq_status search_slowly(cpmq_conn *conn, const cpmq_search *search, const cpmq_sink *sink)
{
    bool from_top =
        search->scan == CPMQ_SCAN_QUEUES || search->ranges->first.created_us == CPMQ_LATEST_US;
    bool spared = searches.period > 0 && ++searches.phase % searches.period == 0;
    int sleeps_ms = (spared ? 0 : searches.delay_ms) + (from_top ? searches.overrun_ms : 0);

    searches.from_top += from_top;
    searches.others += !from_top;
    if (sleeps_ms > 0)
        sleep_ms(sleeps_ms);
    return memory_backend.candidates(conn, search, sink);
}

static void work(cpmq *q, int count)
{
    for (int i = 0; i < count; i++)
        finish(q, "worker", take(q, "A", "worker"), "OK");
}

/* Its next pickup is the first that may skip. */
static cpmq *open_busy(const fixture *f)
{
    cpmq_backend backend = memory_backend;

    backend.open = open_overrunning;
    backend.candidates = search_slowly;
    searches = (struct searches){0};

    cpmq *q = open_with(f, &backend, NULL);
    finish_batch(q, "worker", take_batch(q, "A", "worker", TO_START_SKIPPING), "OK");
    return q;
}

static cpmq *open_under_old_snapshot(const fixture *f)
{
    make_old_backlog(f, BACKLOG);

    cpmq *q = open_busy(f);
    searches.overrun_ms = 20;
    work(q, 2);
    searches.from_top = searches.others = 0;
    return q;
}

static void assert_arrivals_come_first(const fixture *f, cpmq *q, int count)
{
    for (int32_t id = -1; id >= -count; id--) {
        put(f->q, "A", id);
        cpmq_message arrival = take(q, "A", "worker");
        assert_int_equal(arrival.object_id, id);
        finish(q, "worker", arrival, "OK");
        work(q, 1);
    }
}

static void most_searches_leave_out_arrivals_that_are_costly_to_look_for(void **state)
{
    work(open_under_old_snapshot(*state), PICKUPS);
    assert_in_range(searches.from_top, 0, PICKUPS / 4);
    assert_true(searches.others > PICKUPS / 2);
}

static void arrivals_are_found_within_a_second_and_then_come_first(void **state)
{
    fixture *f = *state;
    cpmq *q = open_under_old_snapshot(f);

    put_range(f->q, "A", -3, -1);
    sleep_ms(1000);
    for (int32_t id = -1; id >= -3; id--)
        assert_int_equal(take(q, "A", "worker").object_id, id);
}

static void empty_is_true_between_two_looks_for_arrivals(void **state)
{
    fixture *f = *state;
    cpmq *q = open_under_old_snapshot(f);

    memory_reserve(f->user, "competitor", "", BACKLOG);
    put(f->q, "A", -1);
    assert_drains(q, "A", "-1");
}

static void a_slow_network_is_no_overrun(void **state)
{
    make_old_backlog(*state, BACKLOG);

    cpmq *q = open_busy(*state);
    searches.delay_ms = 2;
    assert_arrivals_come_first(*state, q, 50);
}

static void a_busy_machine_that_delays_most_searches_is_no_overrun(void **state)
{
    make_old_backlog(*state, BACKLOG);
    for (int period = 2; period <= 8; period *= 4) {
        for (int phase = 0; phase < period; phase++) {
            cpmq *q = open_busy(*state);

            searches = (struct searches){.delay_ms = 2, .period = period, .phase = phase};
            assert_arrivals_come_first(*state, q, 3);
        }
    }
}

static void a_very_large_overrun_is_believed_after_a_few_searches(void **state)
{
    make_old_backlog(*state, BACKLOG);

    cpmq *q = open_busy(*state);
    searches = (struct searches){.overrun_ms = 200};
    work(q, 3);
    assert_in_range(searches.from_top, 4, 6);
}

UNIT_MAIN(TEST(most_searches_leave_out_arrivals_that_are_costly_to_look_for),
          TEST(arrivals_are_found_within_a_second_and_then_come_first),
          TEST(empty_is_true_between_two_looks_for_arrivals), TEST(a_slow_network_is_no_overrun),
          TEST(a_busy_machine_that_delays_most_searches_is_no_overrun),
          TEST(a_very_large_overrun_is_believed_after_a_few_searches))
