#include "coalesce.h"

#include <stdlib.h>

#include "../base/order.h"
#include "../base/text.h"
#include "../db/connection.h"
#include "../db/settings.h"
#include "candidate.h"
#include "settle.h"

typedef struct coalescing {
    cpmq *q;
    const char *checkguid;
    cpmq_array *reserved; /* sorted by object */
    cpmq_array asked;     /* of the GUID pointers of those that may have duplicates */
    bool takes_younger;   /* for some of them */
    size_t seen;
    cpmq_array redundant; /* of cpmq_guid */
} coalescing;

static cpmq_candidate *same_object(const coalescing *it, const cpmq_row *row, cpmq_candidate *other)
{
    if (!cpmq_candidate_copy(other, row, &it->q->recent.queues) || other->malformed)
        return NULL;
    return bsearch(other, it->reserved->items, it->reserved->count, sizeof *other, cpmq_by_object);
}

/* Only under these settings does a pickup pass over a younger duplicate. */
static bool takes_younger(const cpmq *q, const cpmq_candidate *ours)
{
    const cpmq_queue_values *values = cpmq_settings_of(q, ours->queue);

    return cpmq_setting_in(q, values, CPMQ_SETTING_MIN_AGE_MS) > 0 ||
           cpmq_setting_in(q, values, CPMQ_SETTING_MAX_WAIT_MS) > 0;
}

/* A live message never gives way to one that would stay in the background after a RETRY. */
static bool note_redundant(void *user, const cpmq_row *row)
{
    coalescing *it = user;
    cpmq_candidate other;
    const cpmq_candidate *ours = same_object(it, row, &other);

    it->seen++;
    if (!ours || (cpmq_is_background(ours->created_us) && !cpmq_is_background(other.created_us)) ||
        (cpmq_newest_first(ours, &other) >= 0 && !takes_younger(it->q, ours)))
        return true;
    return cpmq_collect_guid(&it->redundant, row) && it->redundant.count < CPMQ_MAX_BATCH;
}

static bool count_still_ours(void *user, const cpmq_row *row)
{
    coalescing *it = user;

    it->seen += row->service && cpmq_text_equal(row->checkguid, it->checkguid);
    return true;
}

/*
 * While only older messages are removed, two pickups cannot remove each other's.
 * Otherwise one that was reset midway could, so it must still hold its own.
 */
static cpmq_status remove_while_holding(coalescing *it, uint64_t *deleted)
{
    cpmq *q = it->q;
    cpmq_filter ours = {CPMQ_SELECT_GUIDS, it->asked.items, .count = it->asked.count};
    cpmq_status status = cpmq_begin(q);

    if (status != CPMQ_OK)
        return status;
    it->seen = 0;
    status = cpmq_move_all(q, CPMQ_DELETE_FREE, &it->redundant, deleted);
    if (status == CPMQ_OK)
        status = q->backend.select(q->conn, &ours, &(cpmq_sink){count_still_ours, it});
    if (status == CPMQ_OK && it->seen < it->asked.count)
        status = cpmq_fail(q, CPMQ_ERR_BUSY, "the service was reset during its pickup");
    return cpmq_end(q, status);
}

static cpmq_status remove_some(coalescing *it, uint64_t *deleted, bool *more)
{
    cpmq *q = it->q;
    cpmq_filter duplicates = {CPMQ_SELECT_DUPLICATES, it->asked.items, .count = it->asked.count,
                              .limit = CPMQ_MAX_BATCH, .checkguid = it->checkguid};

    it->seen = it->redundant.count = 0;
    cpmq_status status = q->backend.select(q->conn, &duplicates, &(cpmq_sink){note_redundant, it});
    *more = it->seen >= CPMQ_MAX_BATCH;
    if (status != CPMQ_OK)
        return status;
    return it->takes_younger && it->redundant.count > 0
               ? remove_while_holding(it, deleted)
               : cpmq_move_all(q, CPMQ_DELETE_FREE, &it->redundant, deleted);
}

cpmq_status cpmq_coalesce(cpmq *q, const char *checkguid, cpmq_array *reserved, bool older_are_gone,
                          uint64_t *coalesced)
{
    coalescing it = {q, checkguid, reserved, CPMQ_ARRAY(const char *),
                     .redundant = CPMQ_ARRAY(cpmq_guid)};
    const cpmq_candidate *all = reserved->items;

    cpmq_array_sort(reserved, cpmq_by_object);
    for (size_t i = 0; i < reserved->count; i++) {
        bool younger = takes_younger(q, &all[i]);

        if (all[i].malformed || all[i].only_copy || (older_are_gone && !younger))
            continue;
        it.takes_younger |= younger;
        cpmq_array_append(&it.asked, &(const char *){all[i].guid});
    }

    cpmq_status status = cpmq_array_status(&q->error, &it.asked, CPMQ_OK);
    for (bool more = it.asked.count > 0; more && status == CPMQ_OK;) {
        uint64_t deleted = 0;

        status = remove_some(&it, &deleted, &more);
        *coalesced += deleted;
        more = more && deleted > 0;
    }
    cpmq_array_free(&it.asked);
    cpmq_array_free(&it.redundant);
    return status;
}

static bool note_conflict(void *user, const cpmq_row *row)
{
    cpmq_candidate other;
    cpmq_candidate *ours = same_object(user, row, &other);

    if (ours)
        ours->conflict = true;
    return true;
}

cpmq_status cpmq_find_conflicts(cpmq *q, const char *checkguid, cpmq_array *reserved)
{
    const cpmq_candidate *all = reserved->items;
    int32_t *ids = malloc(reserved->count * sizeof *ids);
    cpmq_filter held = {CPMQ_SELECT_CONFLICTS, .object_ids = ids, .checkguid = checkguid};

    if (!ids)
        return cpmq_error_memory(&q->error);
    cpmq_array_sort(reserved, cpmq_by_object);
    for (size_t i = 0; i < reserved->count; i++)
        if (held.count == 0 || ids[held.count - 1] != all[i].object_id)
            ids[held.count++] = all[i].object_id;

    coalescing it = {q, checkguid, .reserved = reserved};
    cpmq_status status = q->backend.select(q->conn, &held, &(cpmq_sink){note_conflict, &it});
    free(ids);
    return status;
}
