#include "validate.h"

#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "guid.h"
#include "utf8.h"

enum { MAX_UTF16_UNITS = 128 };

static cpmq_status refuse_if(cpmq_error *error, const char *parameter, const char *fault)
{
    if (!fault)
        return CPMQ_OK;
    return cpmq_error_set(error, CPMQ_ERR_INVALID, NULL, "%s: %s", parameter, fault);
}

static const char *name_fault(const char *name)
{
    size_t units = 0;

    if (!name)
        return "the name is NULL";
    if (*name == '\0')
        return "the name is empty";
    while (*name != '\0') {
        uint32_t code_point;
        size_t length = cpmq_utf8_decode(name, &code_point);
        if (length == 0)
            return "the name is not valid UTF-8";
        if (code_point < 0x20 || (code_point >= 0x7F && code_point <= 0x9F))
            return "the name has a control character";
        units += code_point > 0xFFFF ? 2 : 1;
        if (units > MAX_UTF16_UNITS)
            return "the name is longer than 128 UTF-16 units";
        name += length;
    }
    return NULL;
}

static const char *queue_fault(const char *name)
{
    const char *fault = name_fault(name);

    if (fault)
        return fault;
    if (strchr(name, ','))
        return "the name has a comma";
    if (name[0] == ' ' || name[strlen(name) - 1] == ' ')
        return "the name starts or ends with a space, so no queue list could reach it";
    return NULL;
}

cpmq_status cpmq_check_service(cpmq_error *error, const char *parameter, const char *name)
{
    return refuse_if(error, parameter, name_fault(name));
}

cpmq_status cpmq_check_queue(cpmq_error *error, const char *parameter, const char *name)
{
    return refuse_if(error, parameter, queue_fault(name));
}

cpmq_status cpmq_check_item(cpmq_error *error, const cpmq_item *item, uint64_t index)
{
    const char *fault = queue_fault(item->queue);

    if (!fault)
        return CPMQ_OK;
    return cpmq_error_set(error, CPMQ_ERR_INVALID, NULL, "queue: %s (item %llu)", fault,
                          (unsigned long long)index + 1);
}

cpmq_status cpmq_check_items(cpmq_error *error, const cpmq_item *items, size_t count)
{
    cpmq_status status = CPMQ_OK;

    if (count > 0 && !items)
        return cpmq_error_null(error, "items");
    for (size_t i = 0; i < count && status == CPMQ_OK; i++)
        if (i == 0 || items[i].queue != items[i - 1].queue)
            status = cpmq_check_item(error, &items[i], i);
    return status;
}

cpmq_status cpmq_check_guid(cpmq_error *error, const char *parameter, const char *guid)
{
    bool valid = guid && cpmq_guid_is_valid(guid);

    return refuse_if(error, parameter,
                     valid ? NULL : "a GUID is 32 hex digits, with no separators");
}

/* What lies past the part that is kept does not matter. */
cpmq_status cpmq_check_reason(cpmq_error *error, const char *parameter, const char *reason)
{
    uint32_t code_point;

    if (!reason)
        return refuse_if(error, parameter, "it is NULL");
    const char *last = reason + cpmq_utf8_prefix(reason, CPMQ_MAX_REASON - 1);
    bool valid = *last == '\0' || cpmq_utf8_decode(last, &code_point) > 0;
    return refuse_if(error, parameter, valid ? NULL : "it is not valid UTF-8");
}

static char *trim(char *item)
{
    item += strspn(item, " ");
    for (char *end = item + strlen(item); end > item && end[-1] == ' '; end--)
        end[-1] = '\0';
    return item;
}

/* How many of the list's names sort before this one. */
static size_t rank_of(const cpmq_queue_list *list, const char *name)
{
    size_t low = 0, high = list->set.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (strcmp(list->set.names[list->sorted[middle]], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t cpmq_queue_list_find(const cpmq_queue_list *list, const char *name)
{
    size_t rank = rank_of(list, name), count = list->set.count;

    return rank < count && strcmp(list->set.names[list->sorted[rank]], name) == 0
               ? list->sorted[rank]
               : count;
}

typedef struct list_storage {
    const char *names[CPMQ_MAX_QUEUES];
    uint8_t sorted[CPMQ_MAX_QUEUES];
    char texts[];
} list_storage;

_Static_assert(CPMQ_MAX_QUEUES - 1 <= UINT8_MAX, "a place in the list must fit `sorted`");

static const char *split(char *items, cpmq_queue_list *list)
{
    list_storage *storage = list->storage;
    char *rest;

    for (char *item = strtok_r(items, ",", &rest); item; item = strtok_r(NULL, ",", &rest)) {
        const char *name = trim(item);
        size_t count = list->set.count;

        if (*name == '\0' || cpmq_queue_list_find(list, name) < count)
            continue;
        const char *fault = name_fault(name);
        if (fault)
            return fault;
        if (count == CPMQ_MAX_QUEUES)
            return "the list has more than 256 names";

        size_t rank = rank_of(list, name);
        memmove(storage->sorted + rank + 1, storage->sorted + rank, count - rank);
        storage->sorted[rank] = (uint8_t)count;
        storage->names[list->set.count++] = name;
    }
    return list->set.count == 0 ? "the list has no name" : NULL;
}

cpmq_status cpmq_queue_list_parse(cpmq_error *error, const char *parameter, const char *text,
                                  cpmq_queue_list *list)
{
    *list = (cpmq_queue_list){0};
    if (!text)
        return refuse_if(error, parameter, "the list is NULL");

    /* The text stands twice: as given, and cut into names. */
    size_t size = strlen(text) + 1;
    list_storage *storage = malloc(sizeof *storage + 2 * size);
    if (!storage)
        return cpmq_error_memory(error);
    list->storage = storage;
    list->text = memcpy(storage->texts, text, size);
    list->set.names = storage->names;
    list->sorted = storage->sorted;

    char *items = memcpy(storage->texts + size, text, size);
    const char *fault = split(items, list);
    if (fault)
        cpmq_queue_list_free(list);
    return refuse_if(error, parameter, fault);
}

void cpmq_queue_list_free(cpmq_queue_list *list)
{
    free(list->storage);
    *list = (cpmq_queue_list){0};
}
