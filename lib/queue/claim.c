#include "claim.h"

#include <stdlib.h>
#include <string.h>

#include "../base/clock.h"
#include "../base/text.h"
#include "../db/connection.h"
#include "candidate.h"
#include "coalesce.h"
#include "settle.h"

/* How many candidates a single pickup reads, to have others to move on to. */
enum { WINDOW = 8 };

/* A pickup that has lost every race of this many rounds widens its window, round by round. */
enum { ROUNDS_BEFORE_WIDENING = 2, WIDEST_WINDOW = 2 * CPMQ_MAX_BATCH };

/* A batch's window grows to make room for duplicates, as far as both of these allow. */
enum { MOST_DUPLICATES = 15, WINDOW_FOR_DUPLICATES = 2000 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static const char *our_service(const cpmq_claim *claim, const cpmq_row *row)
{
    for (size_t i = 0; i < claim->service_count; i++)
        if (cpmq_text_equal(row->service, claim->services[i]))
            return claim->services[i];
    return NULL;
}

/* The one test that a message passes before it is handed out, whichever way it came. */
static bool keep_if_ours(void *user, const cpmq_row *row)
{
    cpmq_round *round = user;
    const cpmq_claim *claim = &round->claim;
    const char *service =
        cpmq_text_equal(row->checkguid, claim->checkguid) ? our_service(claim, row) : NULL;

    if (!service) {
        round->lost_race = true;
        return true;
    }
    cpmq_candidate *ours = cpmq_array_push(&round->reserved);
    if (!ours)
        return false;
    if (!cpmq_candidate_copy(ours, row, round->plan->listed)) {
        round->reserved.count--;
        return true;
    }
    ours->attempts = row->attempts;
    ours->service = service;
    ours->crashes = row->crashes;
    ours->suspicion = row->suspicion;
    ours->only_copy = row->only_copy;
    return true;
}

/* The first rows of a search. */
typedef struct window {
    cpmq_array candidates;
    size_t size;
    int (*order)(const void *, const void *);
    const cpmq_queue_list *listed;
} window;

static void keep_first(window *view)
{
    cpmq_array_sort(&view->candidates, view->order);
    view->candidates.count = least(view->candidates.count, view->size);
}

static bool keep_candidate(void *user, const cpmq_row *row)
{
    window *view = user;

    /* A backend may send a full window for each of many queues. */
    if (view->candidates.count == 2 * view->size)
        keep_first(view);
    cpmq_candidate *candidate = cpmq_array_push(&view->candidates);
    if (candidate && !cpmq_candidate_copy(candidate, row, view->listed))
        view->candidates.count--;
    return candidate != NULL;
}

static cpmq_status read_window(cpmq *q, cpmq_round *round, window *view)
{
    int64_t started_us = cpmq_now_us();

    view->candidates.count = 0;
    cpmq_status status =
        cpmq_plan_candidates(q, round->plan, view->size, &(cpmq_sink){keep_candidate, view});
    round->time = (cpmq_search_time){cpmq_now_us() - started_us, .only_read = true};
    if (view->candidates.count > view->size)
        keep_first(view);
    cpmq_candidates_collapse(&view->candidates, view->order == cpmq_oldest_first);
    cpmq_array_sort(&view->candidates, view->order);
    return cpmq_array_status(&q->error, &view->candidates, status);
}

/* One try for the first `count` candidates, which also looks at the `extra` after them. */
typedef struct race {
    cpmq_round *round;
    const cpmq_candidate *candidates;
    size_t count, extra;
    size_t gone; /* of the extra ones, how many lie before the first that is still free */
} race;

static bool read_back(void *user, const cpmq_row *row)
{
    race *it = user;

    for (size_t i = 0; i < it->gone && !row->service; i++)
        if (strcmp(row->guid, it->candidates[it->count + i].guid) == 0)
            it->gone = i;
    return keep_if_ours(it->round, row);
}

/* The read-back decides who won. Drivers do not agree on what a row count means. */
static cpmq_status run_race(cpmq *q, race *it)
{
    cpmq_round *round = it->round;
    const cpmq_claim *claim = &round->claim;
    size_t total = it->count + it->extra;
    const char **guids = malloc(total * sizeof *guids);
    cpmq_lock *locks = malloc(total * sizeof *locks);
    cpmq_status status = guids && locks ? CPMQ_OK : cpmq_error_memory(&q->error);

    for (size_t i = 0; guids && locks && i < total; i++) {
        guids[i] = it->candidates[i].guid;
        locks[i] = (cpmq_lock){guids[i], claim->services[i % claim->service_count]};
    }
    round->claimed |= status == CPMQ_OK;
    it->gone = it->extra;
    if (status == CPMQ_OK)
        status = q->backend.lock(q->conn, claim->checkguid, locks, it->count);
    if (status == CPMQ_OK)
        status =
            q->backend.select(q->conn, &(cpmq_filter){CPMQ_SELECT_GUIDS, guids, .count = total},
                              &(cpmq_sink){read_back, it});
    free(guids);
    free(locks);
    status = cpmq_array_status(&q->error, &round->reserved, status);
    if (status == CPMQ_OK && round->reserved.count < it->count) {
        round->lost_race = true;
        q->counters.lost_races += it->count - round->reserved.count;
    }
    return status;
}

static cpmq_status claim_step_by_step(cpmq *q, cpmq_round *round, window *view)
{
    size_t limit = round->claim.search.limit;
    cpmq_status status = read_window(q, round, view);
    const cpmq_candidate *all = view->candidates.items;
    size_t end = view->candidates.count, next = 0;

    /* Quicker workers always get to the first rows first, so this one goes further down. */
    if (round->rounds_lost >= ROUNDS_BEFORE_WIDENING && end > limit)
        next = (end - limit + 1) / 2 + cpmq_random(q, (end - limit) / 2 + 1);

    while (status == CPMQ_OK && next < end && round->reserved.count == 0) {
        race it = {round, all + next, .count = least(end - next, limit)};

        /* After one loss more are likely, and to see that a row is gone costs less than a race. */
        if (round->lost_race)
            it.extra = least(least(end - next, CPMQ_MAX_BATCH) - it.count, WINDOW - 1);
        status = run_race(q, &it);
        next += it.count + it.gone;
        if (it.gone == WINDOW - 1)
            break;
    }
    return status;
}

static bool suits_claim_slot(const cpmq *q, const cpmq_plan *plan)
{
    const cpmq_search *search = &plan->search;

    return q->backend.claim && search->scan <= CPMQ_SCAN_NEWEST &&
           (!search->exclusive || plan->exclusive_ranges == search->count);
}

static bool is_full_claim(const cpmq *q, const cpmq_plan *plan)
{
    return suits_claim_slot(q, plan) && cpmq_has_trait(q, CPMQ_TRAIT_FULL_CLAIM);
}

static cpmq_status call_claim_slot(cpmq *q, cpmq_round *round)
{
    int64_t started_us = cpmq_now_us();
    cpmq_status status =
        q->backend.claim(q->conn, &round->claim, &(cpmq_sink){keep_if_ours, round});

    if (status == CPMQ_ERR_UNSUPPORTED)
        return CPMQ_OK;
    round->time = (cpmq_search_time){cpmq_now_us() - started_us, .only_read = false};
    round->claimed = true;
    round->completed = status == CPMQ_OK;
    return cpmq_array_status(&q->error, &round->reserved, status);
}

static cpmq_status coalesce(cpmq *q, cpmq_round *round, bool older_are_gone, cpmq_status status)
{
    if (status != CPMQ_OK ||
        (older_are_gone && !round->plan->has_min_age && !round->plan->has_max_wait))
        return status;
    return cpmq_coalesce(q, round->claim.checkguid, &round->reserved, older_are_gone,
                         &round->claim.coalesced);
}

static cpmq_status claim_in_one_transaction(cpmq *q, cpmq_round *round, window *view)
{
    const cpmq_settlement *completed = round->claim.completed;
    cpmq_status status;

    /* Idle workers must not take the write lock only to find nothing. */
    if (!q->recent.flowing && !completed) {
        status = read_window(q, round, view);
        if (status != CPMQ_OK || view->candidates.count == 0)
            return status;
    }
    status = cpmq_begin(q);
    if (status != CPMQ_OK)
        return status;
    if (completed)
        status = cpmq_settle(q, completed);
    if (status == CPMQ_OK)
        status = claim_step_by_step(q, round, view);
    status = cpmq_end(q, coalesce(q, round, false, status));
    round->completed = status == CPMQ_OK;
    return status;
}

static cpmq_status claim_among_writers(cpmq *q, cpmq_round *round, window *view)
{
    cpmq_status status = CPMQ_OK;

    if (view->size == 1)
        view->size = WINDOW;
    for (unsigned lost = ROUNDS_BEFORE_WIDENING;
         lost <= round->rounds_lost && view->size < WIDEST_WINDOW; lost++)
        view->size = least(4 * view->size, WIDEST_WINDOW);

    /* Only while messages flow, since an idle worker's look must write nothing. */
    if (suits_claim_slot(q, round->plan) && q->recent.flowing && q->session.depth == 0)
        status = call_claim_slot(q, round);
    if (status == CPMQ_OK && round->reserved.count == 0)
        status = claim_step_by_step(q, round, view);
    return coalesce(q, round, false, status);
}

bool cpmq_claim_can_complete(const cpmq *q, const cpmq_plan *plan)
{
    return is_full_claim(q, plan) || cpmq_has_trait(q, CPMQ_TRAIT_SINGLE_WRITER);
}

/* A burst of edits leaves duplicates side by side, and a window of `limit` rows few objects. */
static size_t window_size(const cpmq *q, size_t limit)
{
    if (limit == 1 || limit >= WINDOW_FOR_DUPLICATES)
        return limit;
    return least(limit * (1 + q->recent.duplicates), WINDOW_FOR_DUPLICATES);
}

cpmq_status cpmq_claim_round(cpmq *q, cpmq_round *round)
{
    const cpmq_search *search = &round->claim.search;
    window view = {CPMQ_ARRAY(cpmq_candidate), window_size(q, search->limit),
                   search->scan == CPMQ_SCAN_OLDEST ? cpmq_oldest_first : cpmq_newest_first,
                   round->plan->listed};
    cpmq_status status;

    if (is_full_claim(q, round->plan))
        status = coalesce(q, round, true, call_claim_slot(q, round));
    else if (cpmq_has_trait(q, CPMQ_TRAIT_SINGLE_WRITER))
        status = claim_in_one_transaction(q, round, &view);
    else
        status = claim_among_writers(q, round, &view);
    cpmq_array_free(&view.candidates);
    cpmq_array_sort(&round->reserved, cpmq_newest_first);
    if (status == CPMQ_OK)
        q->counters.coalesced += round->claim.coalesced;
    if (round->reserved.count > 0)
        q->recent.duplicates =
            least((size_t)(round->claim.coalesced / round->reserved.count), MOST_DUPLICATES);
    return status;
}
