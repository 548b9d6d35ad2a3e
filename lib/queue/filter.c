#include "filter.h"

#include "../base/order.h"
#include "../base/text.h"
#include "../db/settings.h"
#include "candidate.h"
#include "coalesce.h"
#include "hold.h"

typedef struct filtering {
    cpmq *q;
    cpmq_round *round;
    cpmq_array rejects; /* of cpmq_hold */
    bool all_exclusive;
    bool background_must_wait;

    /* The batch so far. */
    size_t kept;
    size_t suspects, suspect_limit; /* of those that have a limit, and the lowest */
    bool ended;
} filtering;

static void reject(filtering *it, const cpmq_candidate *ours, cpmq_action action)
{
    cpmq_hold *hold = cpmq_array_push(&it->rejects);

    if (!hold)
        return;
    *hold = (cpmq_hold){.attempts = ours->attempts,
                        .crashes = ours->crashes,
                        .suspicion = ours->suspicion,
                        .action = action};
    memcpy(hold->guid, ours->guid, CPMQ_GUID_SIZE);
    memcpy(hold->checkguid, it->round->claim.checkguid, CPMQ_GUID_SIZE);
    cpmq_name_copy(hold->queue, ours->queue);
    cpmq_name_copy(hold->service, ours->service);
}

/* A batch ends before the message that would be one suspect too many. */
static bool fits_batch(filtering *it, const cpmq_candidate *ours)
{
    size_t limit = cpmq_suspect_limit(ours->suspicion);

    if (it->round->claim.service_count > 1)
        return true;
    if (limit != SIZE_MAX && !it->ended) {
        it->suspect_limit = limit < it->suspect_limit ? limit : it->suspect_limit;
        it->q->recent.batch_limit = it->suspect_limit;
        it->ended = ++it->suspects > it->suspect_limit || (limit == 1 && it->kept > 0);
    }
    bool fits = !it->ended;
    it->ended |= limit == 1;
    return fits;
}

static bool count_suspect(void *count, const cpmq_row *row)
{
    *(size_t *)count += cpmq_suspect_limit(row->suspicion) == 1;
    return true;
}

/* Two suspects in the hands of one service, by separate pickups, would share the blame for ever. */
static cpmq_status has_other_suspect(cpmq *q, const cpmq_candidate *ours, bool *has)
{
    cpmq_filter held = {CPMQ_SELECT_HELD, .service = ours->service};
    size_t count = 0;
    cpmq_status status = q->backend.select(q->conn, &held, &(cpmq_sink){count_suspect, &count});

    *has = count > 1;
    return status;
}

static void keep_or_reject(filtering *it)
{
    cpmq_array *reserved = &it->round->reserved;
    cpmq_candidate *all = reserved->items;

    it->q->recent.batch_limit = 0;
    for (size_t i = 0; i < reserved->count; i++) {
        cpmq_candidate *ours = &all[i];
        bool conflict =
            ours->conflict &&
            (it->all_exclusive || cpmq_setting_of(it->q, ours->queue, CPMQ_SETTING_EXCLUSIVE));

        it->q->counters.lost_races += conflict;
        if (conflict)
            cpmq_plan_found_conflict(it->q);
        if (ours->malformed)
            reject(it, ours, CPMQ_ACTION_DEAD);
        else if (conflict || ours->queue[0] == '\0' ||
                 (it->background_must_wait && cpmq_is_background(ours->created_us)) ||
                 it->kept == it->round->claim.search.limit || !fits_batch(it, ours))
            reject(it, ours, CPMQ_ACTION_RELEASE);
        else if (it->kept++ != i)
            all[it->kept - 1] = *ours;
    }
    reserved->count = it->kept;
}

static cpmq_status postpone_second_suspects(filtering *it)
{
    cpmq_array *reserved = &it->round->reserved;
    cpmq_candidate *all = reserved->items;
    cpmq_status status = CPMQ_OK;
    uint64_t postponed = 0;

    for (size_t i = reserved->count; i-- > 0 && status == CPMQ_OK;) {
        bool second = false;

        if (cpmq_suspect_limit(all[i].suspicion) == 1 && !it->q->caller_limits_suspects)
            status = has_other_suspect(it->q, &all[i], &second);
        if (second) {
            reject(it, &all[i], CPMQ_ACTION_WAIT);
            all[i] = all[--reserved->count];
        }
    }
    return status == CPMQ_OK ? cpmq_holds_settle(it->q, &it->rejects, CPMQ_ACTION_WAIT,
                                                 CPMQ_REASON_POSTPONED, &postponed)
                             : status;
}

static cpmq_status settle_rejects(filtering *it)
{
    uint64_t released = 0, dead = 0;
    cpmq_status status =
        cpmq_holds_settle(it->q, &it->rejects, CPMQ_ACTION_RELEASE, NULL, &released);

    if (status == CPMQ_OK)
        status = cpmq_holds_settle(it->q, &it->rejects, CPMQ_ACTION_DEAD,
                                   "malformed row: messageguid must be 32 hex digits, and osid and "
                                   "ostype 32-bit integers",
                                   &dead);
    if (dead > 0)
        cpmq_log(it->q, CPMQ_LOG_WARNING, "%llu malformed rows are dead letters",
                 (unsigned long long)dead);
    return status == CPMQ_OK ? postpone_second_suspects(it) : status;
}

static bool has_background(const cpmq_array *reserved)
{
    const cpmq_candidate *all = reserved->items;

    for (size_t i = reserved->count; i-- > 0 && all[i].created_us < CPMQ_BACKGROUND_UNTIL_US;)
        if (cpmq_is_background(all[i].created_us))
            return true;
    return false;
}

cpmq_status cpmq_filter_reserved(cpmq *q, cpmq_round *round)
{
    cpmq_plan *plan = round->plan;
    filtering it = {q, round, CPMQ_ARRAY(cpmq_hold),
                    .all_exclusive = plan->exclusive_count == plan->count,
                    .suspect_limit = SIZE_MAX};
    cpmq_status status = CPMQ_OK;

    /* A single writer's search has seen every holder already. */
    if (plan->exclusive_count > 0 && !cpmq_has_trait(q, CPMQ_TRAIT_SINGLE_WRITER)) {
        status = cpmq_find_conflicts(q, round->claim.checkguid, &round->reserved);
        cpmq_array_sort(&round->reserved, cpmq_newest_first);
    }
    if (status == CPMQ_OK && has_background(&round->reserved))
        status = cpmq_plan_check_below(q, plan, &it.background_must_wait);
    if (round->claim.search.scan == CPMQ_SCAN_OLDEST)
        cpmq_array_sort(&round->reserved, cpmq_oldest_first);
    if (status == CPMQ_OK) {
        keep_or_reject(&it);
        status = settle_rejects(&it);
    }
    cpmq_array_free(&it.rejects);
    return status;
}
