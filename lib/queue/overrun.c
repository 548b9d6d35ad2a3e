#include "overrun.h"

#include "../base/clock.h"
#include "../base/order.h"

/* A busy machine or network delays single searches, so one slow search proves nothing. */
enum { TRIES = 3, LEAST_OVERRUN_US = 250, ROWS = 8 };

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

cpmq_status cpmq_overrun_measure(cpmq *q, const cpmq_queue_names *queues,
                                 const cpmq_position *places, int64_t *overrun_us)
{
    int64_t from_top_us = INT64_MAX, from_places_us = INT64_MAX, took_us = 0;

    *overrun_us = 0;
    for (int i = 0; i < TRIES; i++) {
        cpmq_status status = time_search(q, queues, NULL, &took_us);

        from_top_us = cpmq_min(from_top_us, took_us);
        if (status != CPMQ_OK || from_top_us < LEAST_OVERRUN_US)
            return status;
        status = time_search(q, queues, places, &took_us);
        from_places_us = cpmq_min(from_places_us, took_us);
        if (status != CPMQ_OK || from_top_us < 2 * from_places_us + LEAST_OVERRUN_US)
            return status;
    }
    *overrun_us = from_top_us - from_places_us;
    return CPMQ_OK;
}
