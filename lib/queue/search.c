#include "search.h"

#include "../base/order.h"
#include "../db/db_clock.h"
#include "../db/settings.h"
#include "candidate.h"

/* How long a handle trusts a search that found no unusual row, or where it found one. */
enum { RECHECK_MS = 250, OVERDUE_HINT_MS = 900 };

enum { LARGE_PICKUP = 100, EXPECT_CONFLICTS_MS = 10000 };

static void list_queues(cpmq *q, cpmq_plan *plan, bool all_exclusive, bool exclusive_ones)
{
    const cpmq_queue_names *listed = &q->recent.queues.set;

    for (size_t i = 0; i < listed->count; i++) {
        const cpmq_queue_values *values = cpmq_settings_of(q, listed->names[i]);
        bool exclusive = all_exclusive || cpmq_setting_in(q, values, CPMQ_SETTING_EXCLUSIVE);

        if (exclusive != exclusive_ones || cpmq_setting_in(q, values, CPMQ_SETTING_PAUSED))
            continue;
        plan->queues[plan->count++] = listed->names[i];
        plan->has_min_age |= cpmq_setting_in(q, values, CPMQ_SETTING_MIN_AGE_MS) > 0;
        plan->has_max_wait |= cpmq_setting_in(q, values, CPMQ_SETTING_MAX_WAIT_MS) > 0;
    }
}

void cpmq_plan_open(cpmq *q, cpmq_plan *plan, bool exclusive, size_t capacity)
{
    cpmq_recent *recent = &q->recent;

    plan->has_min_age = plan->has_max_wait = false;
    plan->listed = &recent->queues;
    plan->capacity = capacity;
    plan->count = 0;
    plan->ranges = CPMQ_ARRAY(cpmq_range);
    recent->searched_us = cpmq_db_created_us(q);
    list_queues(q, plan, exclusive, true);
    plan->exclusive_count = plan->count;
    list_queues(q, plan, exclusive, false);

    plan->step = plan->count > 0 ? CPMQ_STEP_LIVE : CPMQ_STEP_END;
    if (!plan->has_max_wait)
        return;
    recent->overdue_turn = !recent->overdue_turn;
    if (cpmq_now_ms() >= recent->overdue_from_until_ms)
        recent->overdue_from_us = 0;
    if (recent->overdue_turn && cpmq_now_ms() >= recent->none_overdue_until_ms)
        plan->step = recent->overdue_from_us > 0 ? CPMQ_STEP_OVERDUE : CPMQ_STEP_OVERDUE_UNDATED;
}

void cpmq_plan_close(cpmq_plan *plan)
{
    cpmq_array_free(&plan->ranges);
}

static cpmq_queue_names queues_of(const cpmq_plan *plan)
{
    return (cpmq_queue_names){plan->queues, plan->count};
}

static cpmq_range whole(const char *queue)
{
    return (cpmq_range){queue, cpmq_position_at(CPMQ_LATEST_US), CPMQ_EARLIEST_US};
}

/* Adds the part of the range that was created from one time to another, both included. */
static void add_part(cpmq_plan *plan, cpmq_range range, int64_t from_us, int64_t to_us)
{
    if (range.first.created_us > to_us)
        range.first = cpmq_position_at(to_us);
    range.after_us = cpmq_max(range.after_us, from_us - 1);
    if (range.first.created_us > range.after_us)
        cpmq_array_append(&plan->ranges, &range);
}

/* Adds what is old enough of the range. */
static void add_range(cpmq_plan *plan, cpmq_range range, int64_t min_age_us)
{
    int64_t newest_us = plan->started_us - min_age_us;

    if (min_age_us == 0) {
        cpmq_array_append(&plan->ranges, &range);
        return;
    }
    add_part(plan, range, CPMQ_BACKGROUND_UNTIL_US, newest_us);
    add_part(plan, range, CPMQ_EARLIEST_US, newest_us - CPMQ_BACKDATE_US);
}

static void add_ancient(cpmq_plan *plan, const char *queue)
{
    add_part(plan, whole(queue), CPMQ_EARLIEST_US, CPMQ_BACKGROUND_FROM_US - 1);
}

static void add_queue(cpmq *q, cpmq_plan *plan, const char *queue)
{
    const cpmq_queue_values *values = cpmq_settings_of(q, queue);
    int64_t min_age_us = cpmq_setting_in(q, values, CPMQ_SETTING_MIN_AGE_MS) * 1000;
    int64_t max_wait_us = cpmq_setting_in(q, values, CPMQ_SETTING_MAX_WAIT_MS) * 1000;
    cpmq_range hinted[CPMQ_HINT_RANGES];

    if (plan->step <= CPMQ_STEP_OVERDUE && max_wait_us == 0)
        return;
    switch (plan->step) {
    case CPMQ_STEP_OVERDUE:
        add_part(plan, whole(queue), q->recent.overdue_from_us,
                 plan->started_us - cpmq_max(max_wait_us, min_age_us));
        add_ancient(plan, queue);
        break;
    case CPMQ_STEP_LIVE:
        add_part(plan, whole(queue), CPMQ_BACKGROUND_UNTIL_US,
                 min_age_us > 0 ? plan->started_us - min_age_us : CPMQ_LATEST_US);
        break;
    case CPMQ_STEP_ANCIENT:
        add_ancient(plan, queue);
        break;
    case CPMQ_STEP_HINTED:
        for (size_t i = 0, count = cpmq_scan_hint_ranges(q, queue, hinted); i < count; i++)
            add_range(plan, hinted[i], min_age_us);
        break;
    default:
        add_range(plan, whole(queue), plan->step == CPMQ_STEP_ALL ? min_age_us : 0);
    }
}

static cpmq_scan scan_of(const cpmq_plan *plan)
{
    switch (plan->step) {
    case CPMQ_STEP_OVERDUE:
        return CPMQ_SCAN_OLDEST;
    case CPMQ_STEP_OVERDUE_UNDATED:
    case CPMQ_STEP_LIVE_UNDATED:
    case CPMQ_STEP_UNDATED:
        return CPMQ_SCAN_UNDATED;
    default:
        return plan->step == CPMQ_STEP_ALL && !plan->has_min_age ? CPMQ_SCAN_QUEUES
                                                                 : CPMQ_SCAN_NEWEST;
    }
}

/*
 * Among several writers, what a pickup has reserved is checked for other holders
 * anyway. So until a large one meets any, its search does not ask about each row.
 */
static bool passes_over_held_objects(const cpmq *q, const cpmq_plan *plan)
{
    return cpmq_has_trait(q, CPMQ_TRAIT_SINGLE_WRITER) || cpmq_is_borrowed(q) ||
           plan->capacity < LARGE_PICKUP || !q->recent.flowing || plan->step < CPMQ_STEP_HINTED ||
           cpmq_now_ms() < q->recent.conflicts_until_ms;
}

static cpmq_status build(cpmq *q, cpmq_plan *plan)
{
    size_t exclusive_count = passes_over_held_objects(q, plan) ? plan->exclusive_count : 0;

    plan->started_us = cpmq_db_created_us(q);
    plan->ranges.count = plan->exclusive_ranges = 0;
    for (size_t i = 0; i < plan->count; i++) {
        add_queue(q, plan, plan->queues[i]);
        if (i < exclusive_count)
            plan->exclusive_ranges = plan->ranges.count;
    }
    plan->search = (cpmq_search){scan_of(plan), plan->ranges.items, plan->ranges.count,
                                 .exclusive = plan->exclusive_ranges > 0,
                                 .may_miss = plan->step == CPMQ_STEP_HINTED};
    return cpmq_array_status(&q->error, &plan->ranges, CPMQ_OK);
}

cpmq_status cpmq_plan_search(cpmq *q, cpmq_plan *plan)
{
    cpmq_queue_names queues = queues_of(plan);
    cpmq_status status = CPMQ_OK;

    for (; status == CPMQ_OK; plan->step++) {
        bool applies = plan->step != CPMQ_STEP_UNDATED || plan->has_min_age;

        if (plan->step >= CPMQ_STEP_END)
            return CPMQ_EMPTY;
        if (plan->step == CPMQ_STEP_LIVE && !q->recent.below_background)
            plan->step = CPMQ_STEP_HINTED;
        if (plan->step == CPMQ_STEP_HINTED)
            status =
                cpmq_scan_hint_refresh(q, &queues, plan->exclusive_count == plan->count, &applies);
        if (status == CPMQ_OK && applies)
            status = build(q, plan);
        if (status == CPMQ_OK && applies && plan->ranges.count > 0)
            break;
    }
    return status;
}

void cpmq_plan_found_nothing(cpmq *q, cpmq_plan *plan)
{
    cpmq_queue_names queues = queues_of(plan);

    if (plan->step == CPMQ_STEP_OVERDUE) {
        q->recent.none_overdue_until_ms = cpmq_now_ms() + RECHECK_MS;
        q->recent.overdue_from_until_ms = 0;
    } else if (plan->step == CPMQ_STEP_LIVE_UNDATED) {
        q->recent.below_background = false;
        q->recent.none_below_until_ms = cpmq_now_ms() + RECHECK_MS;
    } else if (plan->step >= CPMQ_STEP_HINTED) {
        cpmq_scan_hint_forget(q, &queues);
        q->recent.none_below_until_ms = 0;
    }
    plan->step++;
}

void cpmq_plan_found(cpmq *q, const cpmq_plan *plan, const cpmq_array *reserved,
                     cpmq_search_time time)
{
    const cpmq_candidate *oldest = (const cpmq_candidate *)reserved->items + reserved->count - 1;
    cpmq_recent *recent = &q->recent;

    if (plan->step == CPMQ_STEP_HINTED || plan->step == CPMQ_STEP_ALL)
        cpmq_scan_hint_learn(q, &(cpmq_scan_result){queues_of(plan), plan->search.exclusive,
                                                    plan->started_us, time, reserved});

    /* Removed rows pile up at the old end too. */
    if (plan->step == CPMQ_STEP_OVERDUE && oldest->created_us > 0 && !q->options.strict_order) {
        if (recent->overdue_from_us == 0)
            recent->overdue_from_until_ms = cpmq_now_ms() + OVERDUE_HINT_MS;
        recent->overdue_from_us = oldest->created_us;
    }
}

void cpmq_plan_found_conflict(cpmq *q)
{
    q->recent.conflicts_until_ms = cpmq_now_ms() + EXPECT_CONFLICTS_MS;
}

cpmq_status cpmq_plan_candidates(cpmq *q, const cpmq_plan *plan, size_t limit,
                                 const cpmq_sink *sink)
{
    cpmq_search part = plan->search;
    cpmq_status status = CPMQ_OK;

    part.limit = limit;
    part.count = plan->exclusive_ranges;
    if (part.count > 0)
        status = q->backend.candidates(q->conn, &part, sink);
    part.ranges += part.count;
    part.count = plan->search.count - part.count;
    part.exclusive = false;
    return status == CPMQ_OK && part.count > 0 ? q->backend.candidates(q->conn, &part, sink)
                                               : status;
}

static bool keep_oldest(void *oldest_us, const cpmq_row *row)
{
    *(int64_t *)oldest_us = cpmq_min(*(int64_t *)oldest_us, row->created_us);
    return true;
}

cpmq_status cpmq_plan_check_below(cpmq *q, cpmq_plan *plan, bool *found)
{
    cpmq_step step = plan->step;
    cpmq_status status = CPMQ_OK;
    int64_t oldest_us = INT64_MAX;

    *found = false;
    if (cpmq_now_ms() < q->recent.none_below_until_ms)
        return CPMQ_OK;
    for (plan->step = CPMQ_STEP_ANCIENT; status == CPMQ_OK && plan->step <= CPMQ_STEP_LIVE_UNDATED;
         plan->step++) {
        status = build(q, plan);
        if (status == CPMQ_OK)
            status = cpmq_plan_candidates(q, plan, 1, &(cpmq_sink){keep_oldest, &oldest_us});
    }
    *found = q->recent.below_background = oldest_us != INT64_MAX;
    if (status == CPMQ_OK && !*found && !q->options.strict_order)
        q->recent.none_below_until_ms = cpmq_now_ms() + RECHECK_MS;
    plan->step = *found ? CPMQ_STEP_LIVE : step;
    return status;
}

/* Lowers *in_ms to when the oldest row between the two times is no longer after the first. */
static cpmq_status time_to_pass(cpmq *q, const char *queue, int64_t after_us, int64_t to_us,
                                int64_t *in_ms)
{
    cpmq_range range = {queue, cpmq_position_at(to_us), after_us};
    cpmq_search search = {CPMQ_SCAN_OLDEST, &range, 1, .limit = 1};
    int64_t oldest_us = INT64_MAX;
    cpmq_status status =
        q->backend.candidates(q->conn, &search, &(cpmq_sink){keep_oldest, &oldest_us});

    if (oldest_us != INT64_MAX)
        *in_ms = cpmq_min(*in_ms, (oldest_us - after_us) / 1000 + 1);
    return status;
}

cpmq_status cpmq_next_old_enough(cpmq *q, int64_t *in_ms)
{
    const cpmq_queue_names *listed = &q->recent.queues.set;
    cpmq_status status = CPMQ_OK;

    *in_ms = CPMQ_NEVER;
    for (size_t i = 0; i < listed->count && status == CPMQ_OK; i++) {
        const char *queue = listed->names[i];
        int64_t min_age_us = cpmq_setting_of(q, queue, CPMQ_SETTING_MIN_AGE_MS) * 1000;
        int64_t newest_us = q->recent.searched_us - min_age_us;

        if (min_age_us == 0 || cpmq_setting_of(q, queue, CPMQ_SETTING_PAUSED))
            continue;
        status = time_to_pass(q, queue, newest_us, CPMQ_LATEST_US, in_ms);
        if (status == CPMQ_OK)
            status = time_to_pass(q, queue, newest_us - CPMQ_BACKDATE_US,
                                  CPMQ_BACKGROUND_UNTIL_US - 1, in_ms);
    }
    return status;
}
