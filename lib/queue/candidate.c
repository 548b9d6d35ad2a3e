#include "candidate.h"

#include "../base/guid.h"
#include "../base/order.h"

bool cpmq_candidate_copy(cpmq_candidate *copy, const cpmq_row *row, const cpmq_queue_list *listed)
{
    size_t queue = cpmq_queue_list_find(listed, row->queue);

    if (!cpmq_guid_copy(copy->guid, row->guid))
        return false;
    copy->queue = queue < listed->set.count ? listed->set.names[queue] : "";
    copy->object_id = row->object_id;
    copy->object_type = row->object_type;
    copy->created_us = row->created_us;
    copy->malformed = row->malformed || !cpmq_guid_is_valid(copy->guid);
    return true;
}

int cpmq_newest_first(const void *a, const void *b)
{
    const cpmq_candidate *x = a;
    const cpmq_candidate *y = b;

    return cpmq_order(x->created_us, x->guid, y->created_us, y->guid);
}

int cpmq_oldest_first(const void *a, const void *b)
{
    return cpmq_newest_first(b, a);
}

int cpmq_by_object(const void *a, const void *b)
{
    const cpmq_candidate *x = a;
    const cpmq_candidate *y = b;

    if (x->malformed != y->malformed)
        return cpmq_compare(x->malformed, y->malformed);
    if (x->malformed)
        return strcmp(x->guid, y->guid);
    if (x->object_id != y->object_id)
        return cpmq_compare(x->object_id, y->object_id);
    if (x->object_type != y->object_type)
        return cpmq_compare(x->object_type, y->object_type);
    return strcmp(x->queue, y->queue);
}

static int by_object_then_newest(const void *a, const void *b)
{
    int by_object = cpmq_by_object(a, b);

    return by_object != 0 ? by_object : cpmq_newest_first(a, b);
}

void cpmq_candidates_collapse(cpmq_array *candidates, bool keep_oldest)
{
    cpmq_candidate *all = candidates->items;
    size_t kept = 0;

    cpmq_array_sort(candidates, by_object_then_newest);
    for (size_t i = 0; i < candidates->count; i++) {
        if (kept == 0 || cpmq_by_object(&all[kept - 1], &all[i]) != 0)
            all[kept++] = all[i];
        else if (keep_oldest)
            all[kept - 1] = all[i];
    }
    candidates->count = kept;
}
