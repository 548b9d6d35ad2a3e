/*
 * A busy machine delays searches at random, and for longer than most overruns
 * take. To believe in one that is not there would put the backlog before new
 * arrivals. So the two searches are timed in pairs, in an order that a coin
 * decides, until many from `places` have been far quicker than every one from
 * the top. Whatever the pattern of delays, each of those halves the chance that
 * the delays are all there is to it.
 */
#include "overrun.h"

#include "../base/clock.h"
#include "../base/order.h"

enum {
    ROWS = 8,
    LEAST_OVERRUN_US = 250,
    MANY = 20, /* which leaves a chance of one in a million */
    FEW = 3,   /* for an overrun that is known, or whose searches add up to LONG_US */
    LONG_US = 300000,
    MOST_PAIRS = 5 * MANY
};

static bool ignore_row(void *user, const cpmq_row *row)
{
    (void)user;
    (void)row;
    return true;
}

/* From the top if `places` is NULL. */
static cpmq_status time_search(cpmq *q, const cpmq_queue_names *queues, const cpmq_position *places,
                               int64_t *took_us)
{
    cpmq_range ranges[CPMQ_MAX_QUEUES];
    cpmq_search search = {CPMQ_SCAN_NEWEST, ranges, queues->count, .limit = ROWS};

    for (size_t i = 0; i < queues->count; i++)
        ranges[i] =
            (cpmq_range){queues->names[i], places ? places[i] : cpmq_position_at(CPMQ_LATEST_US),
                         CPMQ_EARLIEST_US};

    int64_t started_us = cpmq_now_us();
    cpmq_status status = q->backend.candidates(q->conn, &search, &(cpmq_sink){ignore_row, NULL});
    *took_us = cpmq_now_us() - started_us;
    return status;
}

typedef struct timings {
    int pairs;
    int64_t from_top_us, from_places_us; /* the quickest of each */
    int64_t each_from_places_us[MOST_PAIRS];
} timings;

static cpmq_status time_pair(cpmq *q, const cpmq_queue_names *queues, const cpmq_position *places,
                             timings *so_far)
{
    const cpmq_position *starts[] = {NULL, places};
    int64_t took_us[] = {0, 0};
    size_t first = cpmq_random(q, 2);
    cpmq_status status = time_search(q, queues, starts[first], &took_us[first]);

    if (status == CPMQ_OK)
        status = time_search(q, queues, starts[!first], &took_us[!first]);
    so_far->from_top_us = cpmq_min(so_far->from_top_us, took_us[0]);
    so_far->from_places_us = cpmq_min(so_far->from_places_us, took_us[1]);
    so_far->each_from_places_us[so_far->pairs++] = took_us[1];
    return status;
}

static int count_far_quicker(const timings *so_far)
{
    int count = 0;

    for (int i = 0; i < so_far->pairs; i++)
        count += 2 * so_far->each_from_places_us[i] + LEAST_OVERRUN_US <= so_far->from_top_us;
    return count;
}

cpmq_status cpmq_overrun_measure(cpmq *q, const cpmq_queue_names *queues,
                                 const cpmq_position *places, bool known, int64_t *overrun_us)
{
    timings so_far = {.from_top_us = INT64_MAX, .from_places_us = INT64_MAX};

    *overrun_us = 0;
    while (*overrun_us == 0 && so_far.pairs < MOST_PAIRS) {
        cpmq_status status = time_pair(q, queues, places, &so_far);
        int quicker = count_far_quicker(&so_far);

        if (status != CPMQ_OK || quicker == 0)
            return status;
        if (quicker >= (known || so_far.pairs * so_far.from_top_us >= LONG_US ? FEW : MANY))
            *overrun_us = so_far.from_top_us - so_far.from_places_us;
    }
    return CPMQ_OK;
}
