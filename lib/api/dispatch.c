/* Dispatching, handing back and resetting. */
#include "../queue/dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "../base/text.h"
#include "../db/call.h"
#include "../queue/activity.h"
#include "../queue/hold.h"
#include "../queue/maintenance.h"

cpmq_status cpmq_dispatch_batch(cpmq *q, const char *service, cpmq_outcome *outcomes, size_t count)
{
    cpmq_status status = cpmq_enter_as(q, service);

    if (status != CPMQ_OK)
        return cpmq_refuse_outcomes(outcomes, count, status);
    return cpmq_dispatch_all(q, &(cpmq_dispatch_request){service, outcomes, .count = count});
}

cpmq_status cpmq_dispatch(cpmq *q, const char *service, const cpmq_message *message,
                          const char *reason)
{
    return cpmq_dispatch_batch(q, service, &(cpmq_outcome){message, reason, CPMQ_OK}, 1);
}

cpmq_status cpmq_release(cpmq *q, const char *service, const cpmq_message *messages, size_t count)
{
    cpmq_status status = cpmq_enter_as(q, service);

    if (status != CPMQ_OK || count == 0)
        return status;
    if (!messages)
        return cpmq_error_null(&q->error, "messages");
    cpmq_outcome *outcomes = calloc(count, sizeof *outcomes);
    if (!outcomes)
        return cpmq_error_memory(&q->error);
    for (size_t i = 0; i < count; i++)
        outcomes[i].message = &messages[i];
    status = cpmq_dispatch_all(
        q, &(cpmq_dispatch_request){service, outcomes, count, .mode = CPMQ_HAND_BACK});
    free(outcomes);
    return status;
}

/* Replaces the GUID with another spelling of it, if the row has one. */
static bool take_spelling(void *guid, const cpmq_row *row)
{
    char wanted[CPMQ_GUID_SIZE], stored[CPMQ_GUID_SIZE];

    if (!cpmq_guid_is_valid(row->guid))
        return true;
    cpmq_guid_to_upper(guid, wanted);
    cpmq_guid_to_upper(row->guid, stored);
    return strcmp(wanted, stored) != 0 || !cpmq_guid_copy(guid, row->guid);
}

cpmq_status cpmq_dispatch_guid(cpmq *q, const char *service, const char *guid, const char *reason)
{
    cpmq_message message = {0};
    cpmq_dispatch_request request = {service, &(cpmq_outcome){&message, reason, CPMQ_OK}, 1,
                                     .unfenced = true};
    cpmq_call call = {.status = cpmq_enter_as(q, service)};

    if (call.status == CPMQ_OK)
        call.status = cpmq_check_guid(&q->error, "guid", guid);
    if (call.status != CPMQ_OK)
        return call.status;
    cpmq_guid_copy(message.guid, guid);
    cpmq_status status = cpmq_dispatch_all(q, &request);
    if (status != CPMQ_ERR_LOST)
        return status;

    /* The caller, or another program, may have changed its letter case. */
    while (cpmq_try(q, &call))
        call.status =
            q->backend.select(q->conn, &(cpmq_filter){CPMQ_SELECT_HELD, .service = service},
                              &(cpmq_sink){take_spelling, message.guid});
    if (call.status == CPMQ_OK && strcmp(message.guid, guid) == 0)
        return cpmq_fail_lost(q, service, guid);
    q->counters.lost--;
    return call.status == CPMQ_OK ? cpmq_dispatch_all(q, &request) : call.status;
}

cpmq_status cpmq_reset(cpmq *q, const char *service, uint64_t *count)
{
    cpmq_call call = {.status = cpmq_enter_as(q, service), .writes = true};
    uint64_t freed = 0;

    while (cpmq_try(q, &call)) {
        call.status = cpmq_delete_orphans(q);
        if (call.status == CPMQ_OK)
            call.status = cpmq_service_recover(q, service, NULL, NULL, &freed);
    }
    if (call.status == CPMQ_OK)
        cpmq_activity_write(q, false);
    if (count)
        *count = freed;
    return call.status;
}
