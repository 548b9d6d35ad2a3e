#include "fetcher.h"

#include <stdlib.h>
#include <string.h>

#include "../api/next.h"
#include "../base/clock.h"
#include "../db/call.h"
#include "../queue/activity.h"
#include "../queue/hold.h"
#include "../queue/unconfirmed.h"
#include "../queue/wait.h"

enum { TIDY_INTERVAL_MS = 250, SECOND_CONNECTION_RETRY_MS = 10000 };

cpmq_status cpmq_fetcher_open(cpmq_fetcher *self, cpmq_worker_state *s, unsigned number, cpmq *q)
{
    cpmq_turn *turn = &self->turn;

    *self = (cpmq_fetcher){s, number, q, .outage = {s, q, .silent = number > 0}};
    s->fetchers[number].interrupt = &q->interrupt;
    q->caller_limits_suspects = true;
    turn->list = malloc(strlen(s->config.queues) + 1);
    turn->messages = calloc(s->config.max_batch, sizeof *turn->messages);
    turn->details = calloc(s->config.max_batch, sizeof *turn->details);
    self->outcomes = calloc(cpmq_turn_most_outgoing(s), sizeof *self->outcomes);
    if (!turn->list || !turn->messages || !turn->details || !self->outcomes)
        return cpmq_error_memory(&s->error);
    return cpmq_wakeup_open(&s->error, &s->fetchers[number].wakeup);
}

void cpmq_fetcher_close(cpmq_fetcher *self)
{
    if (!self->state)
        return;
    cpmq_close(self->q);
    cpmq_wakeup_close(&self->state->fetchers[self->number].wakeup);
    free(self->turn.list);
    free(self->turn.messages);
    free(self->turn.details);
    free(self->outcomes);
}

/* ---- One turn at the database ---- */

static void note_failure(cpmq_fetcher *self, cpmq_status status)
{
    if (status != CPMQ_OK && status != CPMQ_EMPTY && status != CPMQ_INTERRUPTED &&
        status != CPMQ_ERR_LOST && cpmq_is_passing(self->turn.failure.status))
        self->turn.failure = self->q->error;
}

static void list_outcomes(cpmq_fetcher *self, const cpmq_tasks *tasks)
{
    cpmq_outcome *outcome = self->outcomes;

    for (const cpmq_task *task = tasks->first; task; task = task->next)
        *outcome++ = (cpmq_outcome){&task->message, task->result.reason, CPMQ_OK};
}

static void keep_statuses(const cpmq_fetcher *self, const cpmq_tasks *tasks)
{
    const cpmq_outcome *outcome = self->outcomes;

    for (cpmq_task *task = tasks->first; task; task = task->next, outcome++) {
        task->status = outcome->status;
        if (task->status == CPMQ_ERR_LOST && task->result.reason)
            cpmq_log(self->q, CPMQ_LOG_WARNING,
                     "reservation lost: service %s does not hold message %s any more",
                     self->state->config.service, task->message.guid);
    }
}

static void dispatch(cpmq_fetcher *self, cpmq_ending ending, cpmq_dispatch_mode mode)
{
    const cpmq_tasks *tasks = &self->turn.outgoing[ending];
    cpmq_dispatch_request request = {self->state->config.service, self->outcomes, tasks->count,
                                     mode, .postpone_ms = self->turn.postpone_ms};

    if (!tasks->first)
        return;
    list_outcomes(self, tasks);
    note_failure(self, cpmq_dispatch_all(self->q, &request));
    keep_statuses(self, tasks);
}

static bool is_one_of(void *tasks, const cpmq_row *row)
{
    for (const cpmq_task *task = ((cpmq_tasks *)tasks)->first; task; task = task->next)
        if (strcmp(task->message.guid, row->guid) == 0)
            return row->checkguid && strcmp(task->message.checkguid, row->checkguid) == 0;
    return false;
}

/* Any pickup would end these holds too, but this worker may have no thread free to make one. */
static void end_as_crash(cpmq_fetcher *self, cpmq_tasks *tasks)
{
    cpmq_call call = {0};
    uint64_t freed = 0;

    while (tasks->first && cpmq_try(self->q, &call)) {
        cpmq_array holds = CPMQ_ARRAY(cpmq_hold);
        call.status =
            cpmq_holds_read(self->q, self->state->config.service, is_one_of, tasks, &holds);
        if (call.status == CPMQ_OK)
            call.status = cpmq_holds_recover(self->q, &holds, &freed);
        cpmq_array_free(&holds);
    }
    note_failure(self, call.status);
    for (cpmq_task *task = tasks->first; task; task = task->next)
        task->status = call.status;
}

/* The finished tasks go along, where the backend can do both in one commit. */
static void pick_up(cpmq_fetcher *self)
{
    const cpmq_worker_config *config = &self->state->config;
    cpmq_turn *turn = &self->turn;
    const cpmq_tasks *done = &turn->outgoing[CPMQ_END_DISPATCH];
    cpmq_request request = {turn->queues, config->service, .exclusive = !config->allow_overlap};
    cpmq_pickup pickup = {&request, turn->messages, turn->wanted, &turn->fetched,
                          .details = turn->details};
    uint64_t coalesced = self->q->counters.coalesced;

    /* Only a real look can tell a draining worker that it is finished. */
    if (done->first || turn->probed != CPMQ_NO_QUEUE || (config->drain && turn->alone)) {
        list_outcomes(self, done);
        turn->pickup = cpmq_next_after(self->q, &pickup, self->outcomes, done->count);
        keep_statuses(self, done);
    } else {
        pickup.interruptible = pickup.keeps_watch = true;
        turn->pickup = cpmq_next_poll(self->q, &pickup, &self->wakeup);
    }
    turn->coalesced = (size_t)(self->q->counters.coalesced - coalesced);
    note_failure(self, turn->pickup);
}

static void log_timeouts(const cpmq_fetcher *self, const cpmq_tasks *tasks)
{
    for (cpmq_task *task = tasks->first; task; task = task->next) {
        if (task->timed_out)
            cpmq_log(self->q, CPMQ_LOG_WARNING,
                     "message %s (queue %s, object %d): %s; its result will be ignored",
                     task->message.guid, task->message.queue, (int)task->message.object_id,
                     task->result.reason);
        task->timed_out = false;
    }
}

static void take_turn(cpmq_fetcher *self)
{
    cpmq_turn *turn = &self->turn;

    self->wakeup = (cpmq_wakeup){.fd = -1};
    if (turn->wanted == 0)
        dispatch(self, CPMQ_END_DISPATCH, CPMQ_BY_REASON);
    dispatch(self, CPMQ_END_HAND_BACK, CPMQ_HAND_BACK);
    dispatch(self, CPMQ_END_POSTPONE, CPMQ_POSTPONE);
    end_as_crash(self, &turn->outgoing[CPMQ_END_AS_CRASH]);
    if (turn->wanted > 0)
        pick_up(self);

    /* The log may block, so it comes last. */
    log_timeouts(self, &turn->outgoing[CPMQ_END_DISPATCH]);
    log_timeouts(self, &turn->outgoing[CPMQ_END_AS_CRASH]);
    if (turn->failure.status != CPMQ_OK)
        cpmq_outage_fail(&self->outage, &turn->failure);
    else if (turn->pickup != CPMQ_INTERRUPTED)
        cpmq_outage_end(&self->outage);
}

/* What its pickups would see to, were it making any. Returns when to come back. */
static int64_t tidy_up(cpmq_fetcher *self)
{
    cpmq *q = self->q;
    cpmq_call call = {.last_try = true};

    cpmq_wait_end(q);
    cpmq_activity_write(q, false);
    if (q->unconfirmed.count > 0 && cpmq_now_ms() >= self->sweep_ms) {
        while (cpmq_try(q, &call))
            call.status = cpmq_unconfirmed_sweep(q);
        if (call.status == CPMQ_OK)
            cpmq_outage_end(&self->outage);
        else
            cpmq_outage_fail(&self->outage, &q->error);
        self->sweep_ms = cpmq_now_ms() + cpmq_max(self->outage.pause_ms, TIDY_INTERVAL_MS);
    }
    bool more = q->unconfirmed.count > 0 || (q->activity.unwritten.count > 0 && cpmq_is_ready(q));
    return more ? cpmq_deadline_ms(TIDY_INTERVAL_MS) : CPMQ_NEVER;
}

/* ---- Between turns. These are called under the mutex, and let go of it meanwhile. ---- */

/* `dry`: it waits for a message, as its last pickup said to. */
static void sleep_until(cpmq_fetcher *self, int64_t until_ms, bool dry)
{
    cpmq_worker_state *s = self->state;
    cpmq_fetcher_link *link = &s->fetchers[self->number];

    pthread_mutex_unlock(&s->mutex);
    until_ms = cpmq_min(until_ms, dry ? cpmq_deadline_ms(self->wakeup.timeout_ms) : tidy_up(self));
    cpmq_wakeup_wait(&link->wakeup, dry ? self->wakeup.fd : -1, until_ms);
    pthread_mutex_lock(&s->mutex);
    link->asleep = false;
}

static void log_availability(cpmq_fetcher *self)
{
    cpmq_worker_state *s = self->state;

    for (size_t queue;
         (queue = cpmq_availability_next_change(&s->availability)) != CPMQ_NO_QUEUE;) {
        const char *name = s->availability.names.names[queue];
        bool unavailable = s->availability.queues[queue].logged;
        pthread_mutex_unlock(&s->mutex);
        if (unavailable)
            cpmq_log(self->q, CPMQ_LOG_WARNING,
                     "queue %s is UNAVAILABLE: trying one message now and then", name);
        else
            cpmq_log(self->q, CPMQ_LOG_INFO, "queue %s is available again", name);
        pthread_mutex_lock(&s->mutex);
    }
}

/* The second fetcher takes no task while it has no connection: the first can do it all. */
static void stand_by(cpmq_fetcher *self)
{
    cpmq_worker_state *s = self->state;

    if (!cpmq_state_is_on_duty(s, self->number) || s->stopping) {
        s->fetchers[self->number].asleep = true;
        sleep_until(self, CPMQ_NEVER, false);
    } else if (cpmq_now_ms() < self->connect_ms) {
        sleep_until(self, self->connect_ms, false);
    } else {
        pthread_mutex_unlock(&s->mutex);
        cpmq_connect(self->q);
        self->connect_ms = cpmq_deadline_ms(SECOND_CONNECTION_RETRY_MS);
        pthread_mutex_lock(&s->mutex);
    }
}

static void work(cpmq_fetcher *self)
{
    cpmq_worker_state *s = self->state;
    cpmq_fetcher_link *link = &s->fetchers[self->number];
    cpmq_turn *turn = &self->turn;
    bool dry = turn->pickup == CPMQ_EMPTY;

    if (!cpmq_turn_plan(s, self->number, dry, turn)) {
        link->asleep = true;
        sleep_until(self, turn->next_ms, dry);
        return;
    }
    pthread_mutex_unlock(&s->mutex);
    take_turn(self);
    pthread_mutex_lock(&s->mutex);
    cpmq_turn_complete(s, turn);
    link->counters = self->q->counters;
    if (self->outage.pause_ms == 0 || turn->fetched > 0 || s->stopping)
        return;
    pthread_mutex_unlock(&s->mutex);
    cpmq_wakeup_wait(&link->wakeup, -1,
                     cpmq_now_ms() + cpmq_jitter(self->q, self->outage.pause_ms));
    pthread_mutex_lock(&s->mutex);
}

void cpmq_fetcher_run(cpmq_fetcher *self)
{
    cpmq_worker_state *s = self->state;

    pthread_mutex_lock(&s->mutex);
    while (!s->stopping || !cpmq_state_is_idle(s)) {
        if (self->number > 0 && !self->q->conn)
            stand_by(self);
        else
            work(self);
        if (self->number == 0)
            log_availability(self);
    }
    cpmq_state_wake_fetchers(s);
    pthread_mutex_unlock(&s->mutex);

    cpmq_wait_end(self->q);
    cpmq_unconfirmed_sweep_quietly(self->q);
    cpmq_activity_write(self->q, true);

    pthread_mutex_lock(&s->mutex);
    s->stranded = s->stranded || self->q->unconfirmed.count > 0;
    s->fetchers[self->number].counters = self->q->counters;
    s->fetchers_running--;
    cpmq_wakeup_signal(s->heartbeat_interrupt);
    pthread_mutex_unlock(&s->mutex);
}
