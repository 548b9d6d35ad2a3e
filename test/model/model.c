#include "model.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Names that a careless collation would take for one. */
const char *const queue_names[QUEUE_COUNT] = {"A", "a", "ä"};

int64_t *model_setting(model *m, const char *queue, cpmq_setting setting)
{
    int i = 0;

    while (i + 1 < QUEUE_COUNT && strcmp(queue_names[i], queue) != 0)
        i++;
    return &m->settings[i][setting];
}

static int64_t setting_for(model *m, const entry *e, cpmq_setting setting, int64_t by_default)
{
    int64_t stored = *model_setting(m, e->item.queue, setting);

    return stored != 0 ? stored : by_default;
}

static bool is_on(model *m, const entry *e, cpmq_setting setting)
{
    return setting_for(m, e, setting, 0) != 0;
}

static bool same_object(const entry *a, const entry *b)
{
    return a->item.object_id == b->item.object_id && a->item.object_type == b->item.object_type &&
           strcmp(a->item.queue, b->item.queue) == 0;
}

static bool is_in(const entry *e, const char *queue)
{
    return !queue || strcmp(e->item.queue, queue) == 0;
}

static bool is_held_by(const entry *e, const char *service)
{
    return e->state == CPMQ_HELD && strcmp(e->service, service) == 0;
}

static void delete_entry(model *m, entry *e)
{
    memmove(e, e + 1, (size_t)(m->entries + --m->count - e) * sizeof *e);
}

void model_requeue(entry *e)
{
    e->state = CPMQ_FREE;
    e->service = NULL;
    e->snoozed = false;
}

entry *model_find(model *m, const char *guid)
{
    for (entry *e = m->entries; e < m->entries + m->count; e++)
        if (strcmp(e->guid, guid) == 0)
            return e;
    return NULL;
}

void model_create(model *m, const char *guid, cpmq_item item, const cpmq_create_options *options)
{
    entry *e = m->entries + m->count++;

    for (; options->background && e > m->entries && !e[-1].background; e--)
        *e = e[-1];
    *e = (entry){.item = item,
                 .state = options->delay_ms > 0 ? CPMQ_WAITING : CPMQ_FREE,
                 .background = options->background,
                 .snoozed = options->delay_ms > 0};
    snprintf(e->guid, sizeof e->guid, "%s", guid);
}

/* ---- Picking up ---- */

/* How many messages with this suspicion a batch may have; 0 if there is no limit. */
static size_t suspect_limit(const entry *e)
{
    static const size_t limits[] = {0, 0, 256, 64, 16, 4};

    return e->suspicion < ALONE_FROM_SUSPICION ? limits[e->suspicion] : 1;
}

static bool is_candidate(model *m, const entry *e, const model_request *request)
{
    const char *const *queue = request->queues;

    for (entry *other = m->entries; other < m->entries + m->count; other++)
        if (other->state == CPMQ_HELD && same_object(e, other) &&
            (request->exclusive || is_on(m, e, CPMQ_SETTING_EXCLUSIVE)))
            return false;
    while (*queue && !is_in(e, *queue))
        queue++;
    return *queue && e->state == CPMQ_FREE && !is_on(m, e, CPMQ_SETTING_PAUSED) &&
           (e->old || !is_on(m, e, CPMQ_SETTING_MIN_AGE_MS));
}

/* The first `limit` candidates or more, and of those the first of each object. */
static size_t search(model *m, const model_request *request, bool overdue, size_t limit,
                     entry *found)
{
    size_t count = 0;

    for (size_t i = 0, seen = 0;
         i < m->count && count < limit && (seen < limit || count < request->fill); i++) {
        const entry *e = &m->entries[overdue ? i : m->count - 1 - i];
        size_t same = 0;

        if (!is_candidate(m, e, request) ||
            (overdue && (!e->old || e->background || !is_on(m, e, CPMQ_SETTING_MAX_WAIT_MS))))
            continue;
        seen++;
        while (same < count && !same_object(&found[same], e))
            same++;
        if (same == count)
            found[count++] = *e;
    }
    return count;
}

/* A live message never gives way to one in the background. */
static void coalesce(model *m, const entry *ours)
{
    bool takes_younger =
        is_on(m, ours, CPMQ_SETTING_MIN_AGE_MS) || is_on(m, ours, CPMQ_SETTING_MAX_WAIT_MS);
    bool older = false;

    for (size_t i = m->count; i-- > 0;) {
        entry *e = &m->entries[i];

        if (strcmp(e->guid, ours->guid) == 0)
            older = true;
        else if (e->state == CPMQ_FREE && same_object(e, ours) && (older || takes_younger) &&
                 (e->background || !ours->background))
            delete_entry(m, e);
    }
}

/* A batch ends before one suspect too many, and a message whose limit is 1 comes alone. */
static size_t fit_batch(const entry *found, size_t count, size_t *limit)
{
    size_t suspects = 0;

    *limit = 0;
    for (size_t i = 0; i < count; i++) {
        size_t own = suspect_limit(&found[i]);

        if (own == 0)
            continue;
        *limit = *limit == 0 || own < *limit ? own : *limit;
        if (own == 1)
            return i > 0 ? i : 1;
        if (++suspects > *limit)
            return i;
    }
    return count;
}

static bool holds_a_suspect(model *m, const char *service)
{
    for (entry *e = m->entries; e < m->entries + m->count; e++)
        if (is_held_by(e, service) && suspect_limit(e) == 1)
            return true;
    return false;
}

size_t model_pick_up(model *m, model_request *request, entry *taken)
{
    for (;;) {
        size_t limit = request->batch_limit > 0 && request->batch_limit < request->capacity
                           ? request->batch_limit
                           : request->capacity;
        size_t count = request->overdue_first ? search(m, request, true, limit, taken) : 0;

        if (count == 0)
            count = search(m, request, false, limit, taken);
        if (count == 0)
            return 0;
        for (size_t i = 0; i < count; i++)
            coalesce(m, &taken[i]);
        count = fit_batch(taken, count, &request->batch_limit);

        /* A service never has two that must come alone: the second is postponed. */
        bool postponed = suspect_limit(taken) == 1 && holds_a_suspect(m, request->service);
        m->pickups++;
        for (size_t i = 0; i < count; i++) {
            entry *e = model_find(m, taken[i].guid);

            e->state = postponed ? CPMQ_WAITING : CPMQ_HELD;
            e->snoozed = postponed;
            e->reason = postponed ? LIBRARY_REASON : e->reason;
            e->service = request->service;
            e->pickup = m->pickups;
            taken[i] = *e;
        }
        if (!postponed)
            return count;
    }
}

/* ---- Ending reservations ---- */

static bool has_keyword(const char *reason, const char *keyword)
{
    size_t length = strlen(keyword);

    return strncasecmp(reason, keyword, length) == 0 && strchr(":", reason[length]);
}

bool model_dispatch(model *m, const char *service, const char *guid, int pickup, const char *reason)
{
    entry *e = model_find(m, guid);

    if (!e || !is_held_by(e, service) || (pickup != 0 && pickup != e->pickup))
        return false;
    if (!reason) {
        model_requeue(e);
        return true;
    }
    if (strcasecmp(reason, "OK") == 0) {
        delete_entry(m, e);
        return true;
    }
    e->state = CPMQ_WAITING;
    e->reason = reason;
    e->suspicion = 0;
    e->snoozed = has_keyword(reason, "SNOOZE 2h");
    if (e->snoozed || has_keyword(reason, "UNAVAILABLE"))
        return true;

    bool retry = has_keyword(reason, "RETRY");
    if (++e->attempts >= setting_for(m, e, CPMQ_SETTING_MAX_ATTEMPTS, MODEL_MAX_ATTEMPTS) ||
        !retry) {
        e->state = CPMQ_DEAD;
        e->reason = retry ? LIBRARY_REASON : reason;
    }
    return true;
}

size_t model_recover(model *m, const char *service, const char *queue)
{
    size_t held = 0;
    size_t suspects = 0;

    for (entry *e = m->entries; e < m->entries + m->count; e++) {
        held += is_held_by(e, service) && is_in(e, queue);
        suspects += is_held_by(e, service) && is_in(e, queue) && suspect_limit(e) == 1;
    }
    for (entry *e = m->entries; e < m->entries + m->count; e++) {
        if (!is_held_by(e, service) || !is_in(e, queue))
            continue;
        bool to_blame = held == 1 || (suspects == 1 && suspect_limit(e) == 1);

        e->attempts++;
        e->suspicion++;
        e->reason = LIBRARY_REASON;
        if (to_blame &&
            ++e->crashes >= setting_for(m, e, CPMQ_SETTING_MAX_CRASHES, MODEL_MAX_CRASHES))
            e->state = CPMQ_DEAD;
        else
            model_requeue(e);
    }
    return held;
}

/* ---- What operators do ---- */

size_t model_retry_now(model *m, const char *queue)
{
    size_t count = 0;

    for (entry *e = m->entries; e < m->entries + m->count; e++) {
        if (e->state == CPMQ_WAITING && !e->snoozed && is_in(e, queue)) {
            model_requeue(e);
            count++;
        }
    }
    return count;
}

size_t model_cancel(model *m, const char *queue, const cpmq_cancel_filter *filter)
{
    size_t count = 0;

    for (size_t i = m->count; i-- > 0;) {
        entry *e = &m->entries[i];

        if ((e->state != CPMQ_FREE && e->state != CPMQ_WAITING) || !is_in(e, queue) ||
            (filter->background && !e->background) ||
            (filter->by_id && filter->object_id != e->item.object_id) ||
            (filter->by_type && filter->object_type != e->item.object_type))
            continue;
        count++;
        if (!filter->dry_run)
            delete_entry(m, e);
    }
    return count;
}

size_t model_move_dead(model *m, const cpmq_dead_filter *filter, bool retry)
{
    size_t count = 0;

    for (size_t i = m->count; i-- > 0;) {
        entry *e = &m->entries[i];

        if (e->state != CPMQ_DEAD || !is_in(e, filter->queue) ||
            (filter->guid && strcmp(filter->guid, e->guid) != 0) ||
            (filter->reason && !strstr(e->reason, filter->reason)))
            continue;
        count++;
        model_requeue(e);
        e->attempts = e->crashes = e->suspicion = 0;
        e->reason = NULL;
        if (!retry)
            delete_entry(m, e);
    }
    return count;
}
