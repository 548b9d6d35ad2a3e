/* The rules for names, queue lists, GUIDs and reasons. An error names `parameter` and the cause. */
#ifndef CPMQ_BASE_VALIDATE_H
#define CPMQ_BASE_VALIDATE_H

#include <cpmq/backend.h>

cpmq_status cpmq_check_service(cpmq_error *error, const char *parameter, const char *name);
cpmq_status cpmq_check_queue(cpmq_error *error, const char *parameter, const char *name);
cpmq_status cpmq_check_item(cpmq_error *error, const cpmq_item *item, uint64_t index);
cpmq_status cpmq_check_items(cpmq_error *error, const cpmq_item *items, size_t count);
cpmq_status cpmq_check_guid(cpmq_error *error, const char *parameter, const char *guid);
cpmq_status cpmq_check_reason(cpmq_error *error, const char *parameter, const char *reason);

typedef struct cpmq_queue_list {
    cpmq_queue_names set;  /* the different names, in the order given */
    char *text;            /* as it was given */
    const uint8_t *sorted; /* their places in the set, by name */
    void *storage;
} cpmq_queue_list;

/* After a failure *list is empty. Freeing an empty list does nothing. */
cpmq_status cpmq_queue_list_parse(cpmq_error *error, const char *parameter, const char *text,
                                  cpmq_queue_list *list);
void cpmq_queue_list_free(cpmq_queue_list *list);

/* The name's place in the set, or the set's count if it has none. */
size_t cpmq_queue_list_find(const cpmq_queue_list *list, const char *name);

#endif
