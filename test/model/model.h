/* The queue's rules at their simplest: one array, oldest first, and no database. */
#ifndef MODEL_H
#define MODEL_H

#include <cpmq.h>

enum { MODEL_SIZE = 256, QUEUE_COUNT = 3, SETTING_COUNT = CPMQ_SETTING_PAUSED + 1 };

/* What holds where no setting is stored. The first is the handles' option. */
enum { MODEL_MAX_ATTEMPTS = 3, MODEL_MAX_CRASHES = 5 };

/* A message that has seen so many crashes is handed out alone. */
enum { ALONE_FROM_SUSPICION = 6 };

/* Stands for a reason that the library words. */
#define LIBRARY_REASON "(the library's words)"

extern const char *const queue_names[QUEUE_COUNT]; /* in the order of their bytes */

typedef struct entry {
    char guid[CPMQ_GUID_SIZE];
    cpmq_item item;
    cpmq_state state;
    bool background;
    bool old;     /* past any min-age and max-wait */
    bool snoozed; /* it waits, and not after a failure */
    int attempts, crashes;
    int suspicion;       /* crashes that it has seen since its last dispatch */
    const char *service; /* the holder, or the last one; NULL if free */
    int pickup;          /* stands for the checkguid */
    const char *reason;
} entry;

typedef struct model {
    entry entries[MODEL_SIZE]; /* the background ones come first */
    size_t count;
    int pickups;
    int64_t settings[QUEUE_COUNT][SETTING_COUNT]; /* 0 if none is stored */
} model;

typedef struct model_request {
    const char *service;
    const char *queues[QUEUE_COUNT + 1]; /* it ends with NULL */
    bool exclusive;
    bool overdue_first; /* as half of the pickups go under max-wait */
    size_t capacity;
    size_t fill;        /* among duplicates, a search reads on until it has this many messages */
    size_t batch_limit; /* in and out: a handle that has met suspects takes fewer; 0 if not */
} model_request;

int64_t *model_setting(model *m, const char *queue, cpmq_setting setting);

entry *model_find(model *m, const char *guid);

void model_create(model *m, const char *guid, cpmq_item item, const cpmq_create_options *options);

/* Copies what is reserved to `taken`, and returns how many. */
size_t model_pick_up(model *m, model_request *request, entry *taken);

/* A `pickup` of 0 matches any, and a NULL `reason` releases. False if the reservation is lost. */
bool model_dispatch(model *m, const char *service, const char *guid, int pickup,
                    const char *reason);

/* Frees what the service holds, in `queue` alone unless that is NULL. It counts as a crash. */
size_t model_recover(model *m, const char *service, const char *queue);

/* The time of a waiting message has come. */
void model_requeue(entry *e);

size_t model_retry_now(model *m, const char *queue);
size_t model_cancel(model *m, const char *queue, const cpmq_cancel_filter *filter);

/* Frees the dead letters that match, or deletes them. */
size_t model_move_dead(model *m, const cpmq_dead_filter *filter, bool retry);

#endif
