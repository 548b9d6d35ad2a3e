#include "availability.h"

#include <string.h>

#include "../base/clock.h"

enum { FIRST_WAIT_MS = 1000, LONGEST_WAIT_MS = 30000, DEEPEST_PROBE = 256 };

size_t cpmq_availability_first(const cpmq_availability *a, cpmq_queue_state state)
{
    for (size_t queue = 0; queue < a->names.count; queue++)
        if (a->queues[queue].state == state)
            return queue;
    return CPMQ_NO_QUEUE;
}

void cpmq_availability_list(const cpmq_availability *a, char *list)
{
    char *end = list;

    *end = '\0';
    for (size_t queue = 0; queue < a->names.count; queue++) {
        cpmq_queue_state state = a->queues[queue].state;
        if (state == CPMQ_QUEUE_AVAILABLE || state == CPMQ_QUEUE_EMPTY)
            end = stpcpy(stpcpy(end, end == list ? "" : ","), a->names.names[queue]);
    }
}

static void plan_probe(cpmq_queue_health *health, int64_t now_ms)
{
    int64_t wait_ms = (int64_t)FIRST_WAIT_MS << cpmq_min(health->failed_probes, 16);

    health->state = CPMQ_QUEUE_WAITING;
    health->probe_ms = now_ms + cpmq_min(wait_ms, LONGEST_WAIT_MS);
}

bool cpmq_availability_fail(cpmq_availability *a, size_t queue, const char *guid, bool probe,
                            int64_t now_ms)
{
    cpmq_queue_health *health = &a->queues[queue];
    bool first = health->state == CPMQ_QUEUE_AVAILABLE;

    /* A job that was running when the trouble began tells nothing new. */
    if (!first && !probe)
        return false;
    a->unavailable += first;
    a->changed = a->changed || first;
    health->failed_probes = first ? 0 : health->failed_probes + 1;
    memcpy(health->last_failed, guid, CPMQ_GUID_SIZE);
    plan_probe(health, now_ms);
    if (a->max_probes != 0 && health->failed_probes >= a->max_probes)
        health->state = CPMQ_QUEUE_GIVEN_UP;
    return first;
}

void cpmq_availability_succeed(cpmq_availability *a, size_t queue)
{
    if (a->queues[queue].state == CPMQ_QUEUE_AVAILABLE)
        return;
    a->queues[queue].state = CPMQ_QUEUE_AVAILABLE;
    a->unavailable--;
    a->changed = true;
}

size_t cpmq_probe_begin(cpmq_availability *a, int64_t now_ms, int64_t *next_ms)
{
    for (size_t queue = 0; a->unavailable > 0 && queue < a->names.count; queue++) {
        cpmq_queue_health *health = &a->queues[queue];
        if (health->state != CPMQ_QUEUE_WAITING)
            continue;
        if (now_ms >= health->probe_ms) {
            health->state = CPMQ_QUEUE_PROBING;
            return queue;
        }
        *next_ms = cpmq_min(*next_ms, health->probe_ms);
    }
    return CPMQ_NO_QUEUE;
}

/*
 * The fault may lie with the messages that were tried, and they return to the
 * head of the queue. So each probe is taken from one place further down.
 */
static size_t depth(const cpmq_queue_health *health)
{
    return health->failed_probes % DEEPEST_PROBE;
}

size_t cpmq_probe_candidates(const cpmq_availability *a, size_t queue)
{
    return depth(&a->queues[queue]) + 2;
}

size_t cpmq_probe_choose(cpmq_availability *a, size_t queue, const cpmq_message *candidates,
                         size_t count)
{
    cpmq_queue_health *health = &a->queues[queue];

    if (count > 0) {
        size_t chosen = depth(health) % count;
        bool repeat = strcmp(candidates[chosen].guid, health->last_failed) == 0;
        return repeat ? (chosen + 1) % count : chosen;
    }
    /* With no backlog to hold back, a few bad messages must not make new ones wait for long. */
    if (health->state == CPMQ_QUEUE_PROBING) {
        health->state = CPMQ_QUEUE_EMPTY;
        health->failed_probes = 0;
    }
    return 0;
}

void cpmq_probe_end(cpmq_availability *a, size_t queue, int64_t now_ms)
{
    if (a->queues[queue].state == CPMQ_QUEUE_PROBING)
        plan_probe(&a->queues[queue], now_ms);
}

size_t cpmq_availability_next_change(cpmq_availability *a)
{
    for (size_t queue = 0; a->changed && queue < a->names.count; queue++) {
        cpmq_queue_health *health = &a->queues[queue];
        if (health->logged != (health->state != CPMQ_QUEUE_AVAILABLE)) {
            health->logged = !health->logged;
            return queue;
        }
    }
    a->changed = false;
    return CPMQ_NO_QUEUE;
}
