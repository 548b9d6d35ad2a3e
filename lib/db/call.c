#include "call.h"

#include <poll.h>

#include "../base/clock.h"
#include "schema_check.h"

enum { FIRST_PAUSE_MS = 5, LONGEST_PAUSE_MS = 1000 };

/* False if it was interrupted. */
static bool pause_until(cpmq *q, cpmq_call *call, int64_t until_ms)
{
    until_ms = cpmq_min(until_ms, call->deadline_ms);
    if (!call->interruptible) {
        while (cpmq_now_ms() < until_ms)
            poll(NULL, 0, cpmq_timeout_ms(until_ms));
    } else if (cpmq_wakeup_wait(&q->interrupt, -1, until_ms)) {
        call->status = cpmq_fail(q, CPMQ_INTERRUPTED, "interrupted");
        return false;
    }
    return true;
}

/* A handle with a lease must be back soon after the database is: see queue/lease.h. */
static int64_t next_pause_ms(cpmq *q, cpmq_call *call)
{
    int64_t pause_ms = cpmq_max(call->pause_ms, q->conn ? 0 : q->reconnect_wait_ms);

    call->pause_ms =
        (int)cpmq_min(cpmq_max(call->pause_ms * INT64_C(2), FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    return cpmq_jitter(q,
                       q->lease.taken ? cpmq_min(pause_ms, q->lease.duration_ms / 10) : pause_ms);
}

static bool worth_repeating(cpmq *q, cpmq_call *call)
{
    cpmq_status status = cpmq_drop_if_lost(q, call->status);

    if (status == CPMQ_OK || status == CPMQ_EMPTY) {
        if (q->loss_logged)
            cpmq_log(q, CPMQ_LOG_INFO, "reconnected to the database");
        q->loss_logged = false;
        cpmq_error_clear(&q->error);
    }
    if (status != CPMQ_ERR_BUSY && status != CPMQ_ERR_DISCONNECTED)
        return false;
    if (call->last_try || cpmq_is_borrowed(q))
        return false;

    /* Noticing a frozen server may have taken all the time, and its outcome must be settled. */
    if (status == CPMQ_ERR_DISCONNECTED && !call->was_cut) {
        call->was_cut = true;
        call->deadline_ms = cpmq_deadline_ms(q->options.recovery_timeout_ms);
    }
    return cpmq_now_ms() < call->deadline_ms &&
           pause_until(q, call, cpmq_now_ms() + next_pause_ms(q, call));
}

/* A host's SQLite transaction that has read cannot wait for the write lock, so that comes first. */
static cpmq_status take_write_lock(cpmq *q)
{
    if (!cpmq_is_borrowed(q) || !cpmq_has_trait(q, CPMQ_TRAIT_SINGLE_WRITER))
        return CPMQ_OK;

    cpmq_status status = cpmq_begin(q);
    return status == CPMQ_OK ? cpmq_end(q, CPMQ_OK) : status;
}

bool cpmq_try(cpmq *q, cpmq_call *call)
{
    if (!call->started && call->status != CPMQ_OK)
        return false;
    while (!call->started || worth_repeating(q, call)) {
        if (!call->started)
            call->deadline_ms = cpmq_deadline_ms(q->options.recovery_timeout_ms);
        call->started = true;
        call->status = cpmq_connect(q);
        if (call->status == CPMQ_OK && call->writes)
            call->status = take_write_lock(q);
        if (call->status == CPMQ_OK && !call->any_schema)
            call->status = cpmq_schema_check(q);
        if (call->status == CPMQ_OK)
            return true;
    }
    return false;
}
