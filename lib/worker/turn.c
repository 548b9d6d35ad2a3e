#include "turn.h"

#include "../base/clock.h"
#include "scheduler.h"

enum {
    DISPATCH_MS = 10, /* the longest that a finished job waits for company */
    ISOLATION_POSTPONE_MS = 1000,
    FULL_DISPATCH = 1000 /* more gain no speed, and every buffer on their way grows with them */
};

/* ---- Planning ---- */

size_t cpmq_turn_most_outgoing(const cpmq_worker_state *s)
{
    return (size_t)cpmq_max(FULL_DISPATCH, cpmq_max(s->config.max_batch, s->config.batch_size));
}

/* Has the time come? If not, the fetcher wakes for it. */
static bool is_due(cpmq_turn *turn, int64_t due_ms)
{
    if (turn->planned_ms < due_ms)
        turn->next_ms = cpmq_min(turn->next_ms, due_ms);
    return turn->planned_ms >= due_ms;
}

static void plan_pickup(cpmq_worker_state *s, bool dry, cpmq_turn *turn)
{
    cpmq_availability *availability = &s->availability;
    size_t room = cpmq_scheduler_room(s);

    if (!turn->alone && (s->isolated || !is_due(turn, cpmq_suspects_head_start_ms(&s->suspects))))
        return;
    if (room > 0)
        turn->probed = cpmq_probe_begin(availability, turn->planned_ms, &turn->next_ms);
    if (turn->probed != CPMQ_NO_QUEUE) {
        turn->queues = availability->names.names[turn->probed];
        turn->wanted = cpmq_state_fit_pickup(s, cpmq_probe_candidates(availability, turn->probed));
        return;
    }

    turn->queues = s->config.queues;
    if (availability->unavailable > 0) {
        cpmq_availability_list(availability, turn->list);
        turn->queues = turn->list;
    }
    if (turn->queues[0] != '\0' && (!dry || s->outgoing[CPMQ_END_DISPATCH].first))
        turn->wanted = room;
}

/* A draining worker ends only once it has seen its queues empty, with nothing yet to return. */
static void end_if_drained(cpmq_worker_state *s, const cpmq_turn *turn)
{
    const cpmq_availability *availability = &s->availability;

    if (!s->config.drain || !cpmq_state_is_idle(s) || turn->planned_ms <= s->postponed_until_ms ||
        cpmq_availability_first(availability, CPMQ_QUEUE_WAITING) != CPMQ_NO_QUEUE)
        return;

    size_t queue = cpmq_availability_first(availability, CPMQ_QUEUE_GIVEN_UP);
    if (queue != CPMQ_NO_QUEUE && s->error.status == CPMQ_OK)
        cpmq_error_set(&s->error, CPMQ_ERR_BUSY, NULL,
                       "queue %s is not drained: %u probes in a row were UNAVAILABLE",
                       availability->names.names[queue], availability->max_probes);
    cpmq_state_stop(s);
}

bool cpmq_turn_plan(cpmq_worker_state *s, unsigned fetcher, bool dry, cpmq_turn *turn)
{
    const cpmq_tasks *done = &s->outgoing[CPMQ_END_DISPATCH];
    int64_t now_ms = cpmq_now_ms();
    size_t most = cpmq_turn_most_outgoing(s), outgoing = 0;
    bool busy = false;

    *turn = (cpmq_turn){turn->list,           turn->messages,
                        turn->details,        .probed = CPMQ_NO_QUEUE,
                        .planned_ms = now_ms, .next_ms = CPMQ_NEVER};
    if (!cpmq_state_is_on_duty(s, fetcher))
        return false;
    turn->next_ms = cpmq_scheduler_enforce_limits(s, now_ms);
    for (int ending = 0; ending < CPMQ_ENDINGS; ending++)
        outgoing += s->outgoing[ending].count < most ? s->outgoing[ending].count : most;
    turn->alone = s->in_hand == outgoing && s->fetching == 0;

    if (s->fetchers[fetcher].picks_up && cpmq_state_may_run(s, now_ms))
        plan_pickup(s, dry, turn);
    s->fetching += turn->wanted;
    if (turn->queues && turn->queues[0] == '\0')
        end_if_drained(s, turn);
    if (s->config.drain)
        is_due(turn, s->postponed_until_ms + 1);

    for (int ending = 0; ending < CPMQ_ENDINGS; ending++) {
        bool waits = ending == CPMQ_END_DISPATCH && done->first && turn->wanted == 0 &&
                     !turn->alone && done->count < most &&
                     !is_due(turn, done->first->since_ms + DISPATCH_MS);
        while (!waits && s->outgoing[ending].first && turn->outgoing[ending].count < most)
            cpmq_tasks_push(&turn->outgoing[ending], cpmq_tasks_pop(&s->outgoing[ending]));
        busy = busy || turn->outgoing[ending].first;
    }
    turn->postpone_ms = cpmq_max(cpmq_suspects_postpone_ms(&s->suspects, now_ms),
                                 s->isolation_refused_ms != 0 ? ISOLATION_POSTPONE_MS : 0);
    return busy || turn->wanted > 0;
}

/* ---- Completing ---- */

/* Those that the turn left behind go too, since each further try could take as long. */
static void give_up(cpmq_worker_state *s, const cpmq_turn *turn, int ending)
{
    s->stranded = true;
    cpmq_state_fail(s, &turn->failure);
    for (cpmq_task *task; (task = cpmq_tasks_pop(&s->outgoing[ending])) != NULL;)
        cpmq_state_retire_task(s, task);
}

/* What did not get through is tried again, unless the worker is stopping. */
static void retire(cpmq_worker_state *s, cpmq_turn *turn, int ending)
{
    for (cpmq_task *task; (task = cpmq_tasks_pop(&turn->outgoing[ending])) != NULL;) {
        bool ended = task->status == CPMQ_OK || task->status == CPMQ_ERR_LOST;
        if (!ended && !s->stopping) {
            cpmq_tasks_push(&s->outgoing[ending], task);
            continue;
        }
        if (!ended)
            give_up(s, turn, ending);
        cpmq_state_retire_task(s, task);
    }
}

/* The list that a new task joins. `chosen`: it is what a pickup for a probe was after. */
static cpmq_tasks *admit(cpmq_worker_state *s, cpmq_task *task, const cpmq_message_details *details,
                         bool chosen)
{
    cpmq_queue_health *health = &s->availability.queues[task->queue];

    if (health->state != CPMQ_QUEUE_AVAILABLE) {
        task->probe = health->state == (chosen ? CPMQ_QUEUE_PROBING : CPMQ_QUEUE_EMPTY);
        if (!task->probe)
            return &s->outgoing[CPMQ_END_HAND_BACK];
        health->state = CPMQ_QUEUE_PROBING;
    }
    if (cpmq_suspects_are_limited(details->suspicion)) {
        if (!cpmq_suspects_add(&s->suspects, details->suspicion, task->since_ms))
            return &s->outgoing[CPMQ_END_POSTPONE];
        task->suspicion = details->suspicion;
    }
    /* Work that has seen no crash runs beside a suspect, but must not be what kills it. */
    if (task->message.suspect && details->crashes >= s->limits[task->queue].max_crashes - 1)
        s->isolated = task;
    if (task->probe || task->message.suspect)
        return &s->ready[CPMQ_LANE_SOLO];
    return &s->ready[details->background ? CPMQ_LANE_BACKGROUND : CPMQ_LANE_LIVE];
}

static void take_in(cpmq_worker_state *s, const cpmq_turn *turn, int64_t now_ms)
{
    size_t chosen = SIZE_MAX;

    if (turn->probed == CPMQ_NO_QUEUE) {
        s->last_pickup = turn->fetched > 0 ? turn->fetched + turn->coalesced : 0;
        s->backlog = 2 * s->last_pickup >= turn->wanted;
    } else if (turn->fetched > 0 || turn->pickup == CPMQ_EMPTY) {
        chosen = cpmq_probe_choose(&s->availability, turn->probed, turn->messages, turn->fetched);
    } else {
        cpmq_probe_end(&s->availability, turn->probed, now_ms);
    }
    s->fetching -= turn->wanted;
    s->looked_ms = now_ms;
    if (turn->fetched > 0)
        s->in_background = turn->details[turn->fetched - 1].background;

    /* There may be more live messages, and these take up their room. */
    if (turn->fetched == turn->wanted && !s->in_background)
        cpmq_tasks_move(&s->outgoing[CPMQ_END_HAND_BACK], &s->ready[CPMQ_LANE_BACKGROUND]);

    for (size_t i = 0; i < turn->fetched; i++) {
        cpmq_task *task = cpmq_state_take_task(s, &turn->messages[i]);
        task->queue = cpmq_queue_list_find(&s->queues, task->message.queue);
        task->held_ms = turn->planned_ms;
        task->since_ms = now_ms;
        cpmq_tasks_push(admit(s, task, &turn->details[i], i == chosen), task);
    }
}

void cpmq_turn_complete(cpmq_worker_state *s, cpmq_turn *turn)
{
    int64_t now_ms = cpmq_now_ms();

    if (turn->outgoing[CPMQ_END_POSTPONE].first)
        s->postponed_until_ms = cpmq_max(s->postponed_until_ms, now_ms + turn->postpone_ms + 1);
    for (int ending = 0; ending < CPMQ_ENDINGS; ending++)
        retire(s, turn, ending);
    if (turn->wanted > 0)
        take_in(s, turn, now_ms);
    if (turn->alone && turn->pickup == CPMQ_EMPTY && turn->probed == CPMQ_NO_QUEUE)
        end_if_drained(s, turn);

    if (cpmq_state_count_ready(s) > 0)
        pthread_cond_signal(&s->work);
    if (s->lease_until_ms == 0 && cpmq_state_is_idle(s))
        cpmq_wakeup_signal(s->heartbeat_interrupt);
    cpmq_state_wake_fetchers(s);
}
