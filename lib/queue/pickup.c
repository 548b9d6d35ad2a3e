#include "pickup.h"

#include <poll.h>
#include <string.h>

#include "../base/order.h"
#include "../base/text.h"
#include "../db/call.h"
#include "../db/db_clock.h"
#include "../db/settings.h"
#include "activity.h"
#include "candidate.h"
#include "filter.h"
#include "hold.h"
#include "lease.h"
#include "maintenance.h"
#include "unconfirmed.h"

static void describe(cpmq_message *message, const cpmq_candidate *ours, const char *checkguid)
{
    *message = (cpmq_message){ours->object_id, ours->object_type, ours->attempts,
                              .suspect = cpmq_suspect_limit(ours->suspicion) == 1};
    memcpy(message->guid, ours->guid, CPMQ_GUID_SIZE);
    memcpy(message->checkguid, checkguid, CPMQ_GUID_SIZE);
    cpmq_name_copy(message->queue, ours->queue);
}

static void deliver(cpmq *q, const cpmq_pickup *pickup, const cpmq_round *round)
{
    const cpmq_array *reserved = &round->reserved;
    const cpmq_candidate *all = reserved->items;

    for (size_t i = 0; i < reserved->count; i++) {
        describe(&pickup->messages[i], &all[i], round->claim.checkguid);
        if (pickup->details)
            pickup->details[i] =
                (cpmq_message_details){all[i].suspicion, all[i].crashes,
                                       cpmq_is_background(all[i].created_us), all[i].service};
    }
    *pickup->count = reserved->count;
    q->recent.found_ms = cpmq_now_ms();
    q->counters.picked_up += reserved->count;
}

/* Settles the outcomes, or leaves the last of them to share the claim's commit. */
static cpmq_status claim(cpmq *q, const cpmq_pickup *pickup, cpmq_round *round)
{
    cpmq_settlement completed = {0};
    cpmq_status status = CPMQ_OK;

    if (!cpmq_dispatch_is_done(pickup->dispatch))
        status = cpmq_dispatch_settle(pickup->dispatch,
                                      cpmq_claim_can_complete(q, round->plan) ? &completed : NULL);
    if (status != CPMQ_OK)
        return status;
    round->claim.completed = completed.count > 0 ? &completed : NULL;
    status = cpmq_claim_round(q, round);
    round->claim.completed = NULL;
    if (completed.count > 0)
        cpmq_dispatch_record(pickup->dispatch, &completed, round->completed ? CPMQ_OK : status);
    return status;
}

/* One search of the plan. *again: it met messages, though none could be handed out. */
static cpmq_status run_round(cpmq *q, const cpmq_pickup *pickup, cpmq_plan *plan,
                             unsigned *rounds_lost, bool *again)
{
    const char *service = pickup->request->service;
    char checkguid[CPMQ_GUID_SIZE];
    cpmq_round round = {plan,
                        {plan->search, checkguid, &service, .service_count = 1},
                        *rounds_lost,
                        .reserved = CPMQ_ARRAY(cpmq_candidate)};

    round.claim.search.limit = pickup->capacity;
    if (pickup->services) {
        round.claim.services = pickup->services;
        round.claim.service_count = pickup->capacity;
    } else if (q->recent.batch_limit > 0 && q->recent.batch_limit < pickup->capacity) {
        round.claim.search.limit = q->recent.batch_limit;
    }

    cpmq_status status = cpmq_checkguid_make(&q->error, cpmq_db_now_ms(q), checkguid);
    if (status == CPMQ_OK)
        status = claim(q, pickup, &round);
    *again = round.reserved.count > 0 || round.lost_race;
    *rounds_lost += round.reserved.count == 0 && round.lost_race;
    if (status == CPMQ_OK && round.reserved.count > 0) {
        cpmq_plan_found(q, plan, &round.reserved, round.time);
        status = cpmq_filter_reserved(q, &round);
        if (status == CPMQ_OK)
            status = cpmq_lease_guard(q, service);
        if (status == CPMQ_OK)
            deliver(q, pickup, &round);
    }
    if (status != CPMQ_OK && round.claimed)
        cpmq_unconfirmed_add(q, checkguid, status);
    cpmq_array_free(&round.reserved);
    return status;
}

static cpmq_status follow_plan(cpmq *q, const cpmq_pickup *pickup, cpmq_plan *plan,
                               int64_t deadline_ms)
{
    unsigned rounds_lost = 0, repeats = 0;

    for (;;) {
        bool again = false;
        cpmq_status status = cpmq_plan_search(q, plan);

        if (status == CPMQ_OK)
            status = run_round(q, pickup, plan, &rounds_lost, &again);
        if (status != CPMQ_OK || *pickup->count > 0)
            return status;
        if (!again)
            cpmq_plan_found_nothing(q, plan);
        if (!again || ++repeats < 3)
            continue;
        if (cpmq_now_ms() >= deadline_ms)
            return cpmq_fail(q, CPMQ_ERR_BUSY,
                             "messages are free, but others won each race for them for %d ms",
                             q->options.recovery_timeout_ms);
        /* Two exclusive pickups that gave way to each other must fall out of step. */
        poll(NULL, 0, (int)cpmq_random(q, 3));
    }
}

cpmq_status cpmq_pickup_claim(cpmq *q, const cpmq_pickup *pickup, int64_t deadline_ms)
{
    cpmq_plan plan;

    for (size_t i = 0; i < (pickup->services ? pickup->capacity : 1); i++)
        cpmq_activity_note_worker(q,
                                  pickup->services ? pickup->services[i] : pickup->request->service,
                                  &q->recent.queues);
    cpmq_plan_open(q, &plan, pickup->request->exclusive, pickup->capacity);
    cpmq_status status = follow_plan(q, pickup, &plan, deadline_ms);
    cpmq_plan_close(&plan);
    q->recent.flowing = status == CPMQ_OK;

    /* Where every queue is paused, no claim has taken the outcomes along. */
    if (status == CPMQ_EMPTY && !cpmq_dispatch_is_done(pickup->dispatch)) {
        cpmq_status settled = cpmq_dispatch_settle(pickup->dispatch, NULL);
        return settled == CPMQ_OK ? CPMQ_EMPTY : settled;
    }
    return status;
}

/* "Empty" must not rest on a pause that has ended, or on a message that has since come due. */
cpmq_status cpmq_pickup_recheck(cpmq *q, bool maintained, bool *changed)
{
    const cpmq_queue_names *listed = &q->recent.queues.set;
    uint64_t digest = q->settings.digest;
    cpmq_status status = CPMQ_OK;
    bool has_settings = false;

    for (size_t i = 0; i < listed->count; i++)
        has_settings |= cpmq_settings_of(q, listed->names[i]) != NULL;
    if (has_settings)
        status = cpmq_settings_read(q);
    *changed = q->settings.digest != digest;
    return status == CPMQ_OK && (!maintained || *changed) ? cpmq_maintenance_run(q, changed)
                                                          : status;
}

static cpmq_status pick_up(cpmq *q, const cpmq_pickup *pickup, int64_t deadline_ms)
{
    cpmq_status status = CPMQ_OK;
    cpmq_settlement left;
    bool changed = false;

    /* The outcomes go first, since the maintenance might take their messages for abandoned. */
    if (!cpmq_dispatch_is_done(pickup->dispatch))
        status = cpmq_dispatch_settle(pickup->dispatch, &left);
    if (status == CPMQ_OK)
        status = cpmq_lease_guard(q, pickup->request->service);

    bool maintains = cpmq_maintenance_is_due(q);
    if (status == CPMQ_OK && maintains)
        status = cpmq_maintenance_run(q, &changed);
    if (status == CPMQ_OK)
        status = cpmq_pickup_claim(q, pickup, deadline_ms);
    if (status != CPMQ_EMPTY)
        return status;
    status = cpmq_pickup_recheck(q, maintains, &changed);
    if (status != CPMQ_OK)
        return status;
    return changed ? cpmq_pickup_claim(q, pickup, deadline_ms) : CPMQ_EMPTY;
}

cpmq_status cpmq_pickup_finish(cpmq *q, cpmq_status status)
{
    if (status == CPMQ_OK || status == CPMQ_EMPTY) {
        cpmq_activity_write(q, false);
        return status;
    }
    q->recent.flowing = false;
    if (!cpmq_unconfirmed_pending(q))
        return status;
    cpmq_unconfirmed_sweep_quietly(q);
    if (status == CPMQ_ERR_DISCONNECTED && cpmq_unconfirmed_pending(q))
        return cpmq_fail_unknown(q, "messages may be held until this handle's next pickup, a reset "
                                    "or the hold limit");
    return status;
}

cpmq_status cpmq_pickup_run(cpmq *q, const cpmq_pickup *pickup)
{
    cpmq_call call = {.interruptible =
                          pickup->interruptible && cpmq_dispatch_is_done(pickup->dispatch),
                      .writes = !cpmq_dispatch_is_done(pickup->dispatch)};

    while (cpmq_try(q, &call))
        call.status = pick_up(q, pickup, call.deadline_ms);
    return cpmq_pickup_finish(q, call.status);
}
