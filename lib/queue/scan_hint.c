#include "scan_hint.h"

#include <stdlib.h>

#include "../base/order.h"
#include "../base/text.h"
#include "../db/db_clock.h"
#include "../db/settings.h"
#include "candidate.h"
#include "overrun.h"

enum {
    START_AFTER_MESSAGES = 100,
    START_AFTER_SLOW_SEARCHES = 2,
    SLOW_US = 5000,
    SLOW_PER_QUEUE_US = 200,
    VERY_SLOW = 20, /* times that: one such search is enough */
    LIFETIME_MS = 900,
    ROUTINE_LIFETIME_MS = 2000, /* up to this, rescans are cheap enough to make on any cause */
    RESCAN_SHARE = 8,           /* reading the range again takes at most this part of the time */
    ARRIVALS_SHARE = 32,        /* and looking for arrivals this part, where that overruns */
    SHARING_MARGIN_MS = 200,    /* another handle's answer must have this long left to live */
    COMMIT_MARGIN_US = 50000,   /* from reading the clock to committing, for a prompt producer */
    SECOND_US = 1000000,
    FUTURE_US = 2 * SECOND_US, /* no arrival with a true time lands further ahead */
    MOST_HINTS = 4 * CPMQ_MAX_QUEUES
};

/* Any later time is read as CPMQ_LATEST_US, and so is no place to resume at. */
#define LAST_EXACT_US (CPMQ_LATEST_US - 1)

typedef struct hint {
    char queue[CPMQ_NAME_SIZE];
    size_t taken_in_a_row, slow_in_a_row;
    int64_t newest_us; /* taken or passed over, where times have a fraction of a second */
    bool took_future;  /* a row from a program whose clock is ahead */

    bool active;
    cpmq_position resume;
    int64_t ceiling_us;
    bool skips_future;  /* all of it above `resume`: nothing tells where its removed rows end */
    int64_t expires_ms; /* 0: only a rescan that begins from now on will do */
    int64_t lifetime_ms;

    /* For CPMQ_TRAIT_OVERRUNS_RANGES. */
    bool was_slow; /* to read the skipped range */
    int64_t overrun_us, measure_ms;
    int64_t arrivals_us; /* when to look for them again */
    bool backlog_only;   /* the search under way does not */
} hint;

/* A hint starts with its queue's name. */
static int by_queue(const void *a, const void *b)
{
    return strcmp(a, b);
}

static hint *hint_of(cpmq *q, const char *queue)
{
    const cpmq_array *all = &q->session.scan_hints;

    return all->count > 0 ? bsearch(queue, all->items, all->count, sizeof(hint), by_queue) : NULL;
}

/* Without memory the handle just does not skip. */
static hint *make_hint(cpmq *q, const char *queue)
{
    cpmq_array *all = &q->session.scan_hints;
    hint fresh = {.lifetime_ms = LIFETIME_MS};

    all->item_size = sizeof fresh;
    if (all->count == MOST_HINTS)
        all->count = 0;
    cpmq_name_copy(fresh.queue, queue);
    if (cpmq_array_append(all, &fresh))
        cpmq_array_sort(all, by_queue);
    return hint_of(q, queue);
}

/*
 * An arrival must land above the ceiling, even from a program that cuts its
 * times to whole seconds. That leaves a second of removed rows to scan, so where
 * arrivals are seen to have finer times, the ceiling follows them. A row that is
 * too young to be taken must stay above it as well.
 */
static int64_t safe_ceiling_us(const cpmq *q, const hint *it, int64_t now_us)
{
    int64_t latest_us = now_us - COMMIT_MARGIN_US;
    int64_t min_age_us = cpmq_setting_of(q, it->queue, CPMQ_SETTING_MIN_AGE_MS) * 1000;

    return cpmq_min(cpmq_max(latest_us - SECOND_US, cpmq_min(it->newest_us, latest_us)),
                    latest_us - min_age_us);
}

static int64_t slow_us(const cpmq_queue_names *queues)
{
    return SLOW_US + SLOW_PER_QUEUE_US * (int64_t)queues->count;
}

/* The longer a rescan holds work up, the nearer it gets to only half of its share. */
static int64_t lifetime_after(int64_t rescan_ms)
{
    return cpmq_max(LIFETIME_MS, rescan_ms * 2 * RESCAN_SHARE - LIFETIME_MS);
}

static bool keep_first(void *user, const cpmq_row *row)
{
    cpmq_position *first = user;

    if (cpmq_order(row->created_us, row->guid, first->created_us, first->guid) < 0 &&
        cpmq_guid_copy(first->guid, row->guid))
        first->created_us = row->created_us;
    return true;
}

static cpmq_status find_first_free(cpmq *q, cpmq_first_free *query, bool exclusive)
{
    cpmq_status status = CPMQ_OK;

    if (q->backend.first_free)
        return q->backend.first_free(q->conn, query);
    for (size_t i = 0; i < query->queues.count && status == CPMQ_OK; i++) {
        cpmq_range range = {query->queues.names[i], cpmq_position_at(query->ceiling_us),
                            CPMQ_EARLIEST_US};
        cpmq_search search = {CPMQ_SCAN_NEWEST, &range, 1, .limit = 1, .exclusive = exclusive};

        query->places[i] = (cpmq_position){.created_us = CPMQ_NO_TIME};
        status =
            q->backend.candidates(q->conn, &search, &(cpmq_sink){keep_first, query->places + i});
    }
    return status;
}

static cpmq_status rescan(cpmq *q, const cpmq_queue_names *queues, bool exclusive)
{
    cpmq_position places[CPMQ_MAX_QUEUES];
    cpmq_first_free query = {.queues = *queues, .max_age_ms = INT32_MAX, .places = places};
    int64_t now_us = cpmq_db_created_us(q), ceiling_us = INT64_MAX;
    bool future = false;

    for (size_t i = 0; i < queues->count; i++) {
        const hint *it = hint_of(q, queues->names[i]);
        ceiling_us = cpmq_min(ceiling_us, safe_ceiling_us(q, it, now_us));
        future |= it->took_future;
        query.max_age_ms = (int)cpmq_min(
            query.max_age_ms, it->expires_ms == 0 ? 0 : it->lifetime_ms - SHARING_MARGIN_MS);
    }
    query.ceiling_us = future ? LAST_EXACT_US : ceiling_us;

    int64_t asked_ms = cpmq_now_ms();
    cpmq_status status = find_first_free(q, &query, exclusive);
    int64_t took_ms = cpmq_now_ms() - asked_ms;

    for (size_t i = 0; i < queues->count && status == CPMQ_OK; i++) {
        hint *it = hint_of(q, queues->names[i]);
        it->resume = places[i];
        it->ceiling_us = ceiling_us;
        it->skips_future = future;
        /* An answer that another handle left says nothing of how long a rescan takes. */
        it->lifetime_ms = cpmq_max(lifetime_after(took_ms), query.age_ms > 0 ? it->lifetime_ms : 0);
        it->expires_ms = asked_ms - query.age_ms + it->lifetime_ms;
        it->was_slow = took_ms * 1000 > slow_us(queues);
    }
    return status;
}

/* An empty range stands where there is no backlog, so that the statement keeps its shape. */
static cpmq_position backlog_of(const hint *it)
{
    cpmq_position resume = it->resume;

    resume.created_us = cpmq_max(resume.created_us, CPMQ_EARLIEST_US);
    return resume;
}

/* Arrivals that happen to lie at the top hide an overrun, so it fades rather than ends. */
static cpmq_status measure_overrun(cpmq *q, const cpmq_queue_names *queues)
{
    cpmq_position places[CPMQ_MAX_QUEUES];
    int64_t overrun_us = 0;
    bool known = true;

    for (size_t i = 0; i < queues->count; i++) {
        const hint *it = hint_of(q, queues->names[i]);
        places[i] = backlog_of(it);
        known &= it->overrun_us > 0;
    }

    int64_t asked_ms = cpmq_now_ms();
    cpmq_status status = cpmq_overrun_measure(q, queues, places, known, &overrun_us);
    int64_t lifetime_ms = cpmq_max(LIFETIME_MS, (cpmq_now_ms() - asked_ms) * ARRIVALS_SHARE);

    for (size_t i = 0; i < queues->count && status == CPMQ_OK; i++) {
        hint *it = hint_of(q, queues->names[i]);
        it->overrun_us = cpmq_max(overrun_us, it->overrun_us / 8);
        it->measure_ms = asked_ms + lifetime_ms;
    }
    return status;
}

static cpmq_status weigh_overrun(cpmq *q, const cpmq_queue_names *queues, bool *skipping)
{
    int64_t now_us = cpmq_now_us();
    bool measured = true;

    *skipping = false;
    for (size_t i = 0; i < queues->count; i++) {
        hint *it = hint_of(q, queues->names[i]);
        it->backlog_only = now_us < it->arrivals_us;
        *skipping |= it->backlog_only || it->was_slow;
        measured &= now_us / 1000 < it->measure_ms;
    }
    return measured ? CPMQ_OK : measure_overrun(q, queues);
}

cpmq_status cpmq_scan_hint_refresh(cpmq *q, const cpmq_queue_names *queues, bool exclusive,
                                   bool *skipping)
{
    int64_t expires_ms = CPMQ_NEVER;

    for (size_t i = 0; i < queues->count; i++) {
        const hint *it = hint_of(q, queues->names[i]);
        *skipping = it && it->active;
        if (!*skipping)
            return CPMQ_OK;
        expires_ms = cpmq_min(expires_ms, it->expires_ms);
    }

    cpmq_status status = cpmq_now_ms() >= expires_ms ? rescan(q, queues, exclusive) : CPMQ_OK;
    return status == CPMQ_OK && cpmq_has_trait(q, CPMQ_TRAIT_OVERRUNS_RANGES)
               ? weigh_overrun(q, queues, skipping)
               : status;
}

size_t cpmq_scan_hint_ranges(cpmq *q, const char *queue, cpmq_range ranges[CPMQ_HINT_RANGES])
{
    const hint *it = hint_of(q, queue);
    int64_t soon_us = cpmq_db_created_us(q) + FUTURE_US;
    cpmq_position top = cpmq_position_at(CPMQ_LATEST_US);
    size_t count = 0;

    if (it->skips_future && it->resume.created_us <= LAST_EXACT_US) {
        ranges[count++] = (cpmq_range){queue, top, LAST_EXACT_US};
        top = it->resume.created_us > soon_us ? it->resume : cpmq_position_at(soon_us);
    }
    if (it->resume.created_us > it->ceiling_us) {
        ranges[count++] = (cpmq_range){queue, top, CPMQ_EARLIEST_US};
        return count;
    }
    if (!it->backlog_only)
        ranges[count++] = (cpmq_range){queue, top, it->ceiling_us};
    ranges[count++] = (cpmq_range){queue, backlog_of(it), CPMQ_EARLIEST_US};
    return count;
}

static bool pays(const cpmq *q, const hint *it, bool exclusive)
{
    bool keeps_removed = cpmq_has_trait(q, CPMQ_TRAIT_KEEPS_REMOVED_ROWS);

    return (keeps_removed && it->taken_in_a_row >= START_AFTER_MESSAGES) ||
           ((keeps_removed || exclusive) && it->slow_in_a_row >= START_AFTER_SLOW_SEARCHES);
}

static void note_times(hint *it, const cpmq_scan_result *result)
{
    int64_t newest_us = ((const cpmq_candidate *)result->reserved->items)->created_us;

    it->taken_in_a_row += result->reserved->count;
    it->slow_in_a_row = result->time.us > slow_us(&result->queues) ? it->slow_in_a_row + 1 : 0;
    it->slow_in_a_row += result->time.us > VERY_SLOW * slow_us(&result->queues);

    /* A held object's duplicates may have arrived just now, and none of them is ever taken. */
    bool met_duplicates = result->exclusive && it->slow_in_a_row >= START_AFTER_SLOW_SEARCHES;
    if (newest_us > result->started_us + FUTURE_US)
        it->took_future = true;
    else if (newest_us % SECOND_US != 0)
        it->newest_us = cpmq_max(it->newest_us, met_duplicates ? result->started_us : newest_us);
}

/* If the search got past the arrivals to `last`, then all that lay before that is taken. */
static bool advance(const cpmq *q, hint *it, const cpmq_candidate *last, int64_t now_us)
{
    bool in_future = last->created_us > now_us + FUTURE_US;
    bool first_in_future = in_future && !it->skips_future;

    if (last->created_us > (in_future ? LAST_EXACT_US : it->ceiling_us))
        return false;
    it->skips_future = it->took_future;
    if (!it->backlog_only) {
        it->ceiling_us = cpmq_max(it->ceiling_us, safe_ceiling_us(q, it, now_us));
        it->arrivals_us =
            cpmq_now_us() + cpmq_min(it->overrun_us * ARRIVALS_SHARE, it->lifetime_ms * 1000);
    }
    if (first_in_future ||
        cpmq_order(it->resume.created_us, it->resume.guid, last->created_us, last->guid) < 0) {
        it->resume.created_us = last->created_us;
        memcpy(it->resume.guid, last->guid, CPMQ_GUID_SIZE);
    }
    return true;
}

static void learn(cpmq *q, hint *it, const cpmq_scan_result *result)
{
    const cpmq_candidate *reserved = result->reserved->items;
    bool starts = false;

    note_times(it, result);
    if (!it->active && pays(q, it, result->exclusive)) {
        starts = it->active = true;
        it->resume = cpmq_position_at(CPMQ_LATEST_US);
        it->ceiling_us = safe_ceiling_us(q, it, result->started_us);
    }
    /* A search that skipped nothing is as good as a rescan, and may have been as slow. */
    if (it->active && advance(q, it, &reserved[result->reserved->count - 1], result->started_us) &&
        starts) {
        int64_t read_ms = result->time.only_read ? result->time.us / 1000 : 0;

        it->lifetime_ms = lifetime_after(read_ms);
        it->expires_ms = cpmq_now_ms() - read_ms + it->lifetime_ms;
        it->was_slow = it->slow_in_a_row > 0;
    }
}

void cpmq_scan_hint_learn(cpmq *q, const cpmq_scan_result *result)
{
    if (q->options.strict_order || cpmq_is_borrowed(q) ||
        !(result->exclusive || cpmq_has_trait(q, CPMQ_TRAIT_KEEPS_REMOVED_ROWS)))
        return;
    for (size_t i = 0; i < result->queues.count; i++) {
        hint *it = hint_of(q, result->queues.names[i]);
        if (!it)
            it = make_hint(q, result->queues.names[i]);
        if (it)
            learn(q, it, result);
    }
}

void cpmq_scan_hint_expire(cpmq *q, bool routine)
{
    hint *all = q->session.scan_hints.items;

    for (size_t i = 0; i < q->session.scan_hints.count; i++)
        if (!routine || all[i].lifetime_ms <= ROUTINE_LIFETIME_MS)
            all[i].expires_ms = 0;
}

void cpmq_scan_hint_forget(cpmq *q, const cpmq_queue_names *queues)
{
    for (size_t i = 0; i < queues->count; i++) {
        hint *it = hint_of(q, queues->names[i]);
        if (it) {
            *it = (hint){.lifetime_ms = LIFETIME_MS};
            cpmq_name_copy(it->queue, queues->names[i]);
        }
    }
}
