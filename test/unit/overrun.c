/* The scan hint on a database where the search for arrivals reads on through the removed rows. */
#include "unit.h"

enum { BACKLOG = 2000, TO_START_SKIPPING = 120, PICKUPS = 100 };

static struct {
    int overrun_ms; /* for a search that starts at the top */
    int delay_ms;   /* for every search */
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

    searches.from_top += from_top;
    searches.others += !from_top;
    if (searches.delay_ms > 0 || from_top)
        sleep_ms(searches.delay_ms + (from_top ? searches.overrun_ms : 0));
    return memory_backend.candidates(conn, search, sink);
}

static void work(cpmq *q, int count)
{
    for (int i = 0; i < count; i++)
        finish(q, "worker", take(q, "A", "worker"), "OK");
}

static cpmq *open_busy(const fixture *f, int overrun_ms, int delay_ms)
{
    cpmq_backend backend = memory_backend;

    backend.open = open_overrunning;
    backend.candidates = search_slowly;
    searches.overrun_ms = overrun_ms;
    searches.delay_ms = delay_ms;
    put_range(f->q, "A", 1, BACKLOG);
    memory_advance_clock(f->user, 60000);

    cpmq *q = open_with(f, &backend, NULL);
    work(q, TO_START_SKIPPING);
    searches.from_top = searches.others = 0;
    return q;
}

static void most_searches_leave_out_arrivals_that_are_costly_to_look_for(void **state)
{
    work(open_busy(*state, 20, 0), PICKUPS);
    assert_in_range(searches.from_top, 0, PICKUPS / 4);
    assert_true(searches.others > PICKUPS / 2);
}

static void arrivals_are_found_within_a_second_and_then_come_first(void **state)
{
    fixture *f = *state;
    cpmq *q = open_busy(f, 20, 0);

    put_range(f->q, "A", -3, -1);
    sleep_ms(1000);
    for (int32_t id = -1; id >= -3; id--)
        assert_int_equal(take(q, "A", "worker").object_id, id);
}

static void empty_is_true_between_two_looks_for_arrivals(void **state)
{
    fixture *f = *state;
    cpmq *q = open_busy(f, 20, 0);

    memory_reserve(f->user, "competitor", "", BACKLOG);
    put(f->q, "A", -1);
    assert_drains(q, "A", "-1");
}

static void a_slow_network_is_no_overrun(void **state)
{
    fixture *f = *state;
    cpmq *q = open_busy(f, 0, 2);

    for (int32_t id = -1; id >= -50; id--) {
        put(f->q, "A", id);
        assert_int_equal(take(q, "A", "worker").object_id, id);
        assert_true(take(q, "A", "worker").object_id > 0);
    }
}

UNIT_MAIN(TEST(most_searches_leave_out_arrivals_that_are_costly_to_look_for),
          TEST(arrivals_are_found_within_a_second_and_then_come_first),
          TEST(empty_is_true_between_two_looks_for_arrivals), TEST(a_slow_network_is_no_overrun))
