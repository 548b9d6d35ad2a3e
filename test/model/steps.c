#include "steps.h"

#include "../support/queue.h"

enum { MOST_AT_ONCE = 6, CROWDED = 60, MARKS_BEFORE_EXPIRY = 2 };

/* Longer than a tick of any database's clock. */
enum { TICK_MS = 3 };

static const char *const services[CLIENT_COUNT] = {"w", "W", "w "};
static const int32_t object_ids[] = {1, 2, 3, 0, INT32_MIN, INT32_MAX};
static const char *const reasons[] = {
    "OK",  "OK",      "ok",          "RETRY",     "Retry",           "RETRY: besetzt",
    "OK ", "zu groß", "SNOOZE soon", "SNOOZE 2h", "snooze 2h: spät", "UNAVAILABLE"};

#define ANY(t, array) ((array)[rng_below(&(t)->rng, COUNT(array))])

trial *trial_begin(fixture *f, int seed)
{
    const cpmq_options options = {
        .max_attempts = MODEL_MAX_ATTEMPTS, .retry_delay_ms = HOUR_MS, .strict_order = true};
    trial *t = scoped_alloc(1, sizeof *t);

    t->rng = (rng){(unsigned)seed};
    t->q = fixture_open(f, &options);
    t->pool = pool_for(f, &options, 1);
    t->sql = fixture_sql(f);
    for (int i = 0; i < CLIENT_COUNT; i++)
        t->clients[i] = (client){fixture_open(f, &options), .service = services[i]};
    return t;
}

const char *reason_in_model(const char *stored)
{
    for (size_t i = 0; stored && i < COUNT(reasons); i++)
        if (strcmp(stored, reasons[i]) == 0)
            return reasons[i];
    return stored ? LIBRARY_REASON : NULL;
}

static size_t a_few(trial *t)
{
    return 1 + (size_t)rng_below(&t->rng, MOST_AT_ONCE);
}

/* ---- Creating ---- */

static void create_through_pool(const trial *t, const cpmq_item *items, size_t count)
{
    /* Only one handle's messages keep their order inside a tick. */
    sleep_ms(TICK_MS);
    assert_int_equal(cpmq_pool_create(t->pool, items, count, NULL), CPMQ_OK);
    sleep_ms(TICK_MS);
}

static void create(trial *t)
{
    size_t count = rng_one_in(&t->rng, 2) ? 1 : a_few(t);
    cpmq_create_options options = {.background = rng_one_in(&t->rng, 4)};
    cpmq_item items[MOST_AT_ONCE];

    if (t->model.count > CROWDED)
        return;
    options.delay_ms = rng_one_in(&t->rng, 8) ? HOUR_MS : 0;
    for (size_t i = 0; i < count; i++) {
        items[i].queue = ANY(t, queue_names);
        items[i].object_id = ANY(t, object_ids);
        items[i].object_type = rng_one_in(&t->rng, 4);
    }
    if (options.background || options.delay_ms > 0)
        assert_ok(t->q, cpmq_create_many_with(t->q, items, count, &options));
    else if (rng_one_in(&t->rng, 4))
        create_through_pool(t, items, count);
    else if (count > 1)
        assert_ok(t->q, cpmq_create_many(t->q, items, count));
    else
        assert_ok(t->q, cpmq_create(t->q, items->queue, items->object_id, items->object_type));

    /* The GUIDs are all that the model takes on trust. */
    listing now = list_live(t->q, NULL);
    size_t added = 0;
    for (size_t i = now.count; i-- > 0 && added < count;)
        if (!model_find(&t->model, now.entries[i].guid))
            model_create(&t->model, now.entries[i].guid, items[added++], &options);
    assert_int_equal(added, count);
}

/* ---- Dispatching ---- */

/* Some recent deliveries, stale and repeated ones among them, and the model's answers for them. */
typedef struct dispatches {
    client *by;
    size_t count;
    cpmq_message messages[MOST_AT_ONCE];
    cpmq_outcome outcomes[MOST_AT_ONCE];
    cpmq_status expected[MOST_AT_ONCE];
    cpmq_status overall;
} dispatches;

typedef enum manner { FENCED, BY_GUID, RELEASING } manner;

static dispatches *prepare(trial *t, size_t count, manner how)
{
    dispatches *d = scoped_alloc(1, sizeof *d);

    d->by = &ANY(t, t->clients);
    for (int tries = 0; d->count < count && tries < DELIVERY_COUNT; tries++) {
        const delivery *drawn = &ANY(t, t->deliveries);

        if (!drawn->owner || (drawn->owner != d->by && !rng_one_in(&t->rng, 8)))
            continue;
        const char *reason = how == RELEASING ? NULL : ANY(t, reasons);
        bool applies = model_dispatch(&t->model, d->by->service, drawn->message.guid,
                                      how == BY_GUID ? 0 : drawn->pickup, reason);

        d->messages[d->count] = drawn->message;
        d->outcomes[d->count] = (cpmq_outcome){&d->messages[d->count], reason, CPMQ_EMPTY};
        d->expected[d->count++] = applies ? CPMQ_OK : CPMQ_ERR_LOST;
        d->overall = applies ? d->overall : CPMQ_ERR_LOST;
    }
    return d;
}

static void check_outcomes(const dispatches *d)
{
    for (size_t i = 0; i < d->count; i++)
        assert_int_equal(d->outcomes[i].status, d->expected[i]);
}

static void dispatch(trial *t)
{
    dispatches *d = prepare(t, a_few(t), FENCED);
    cpmq *q = d->by->q;

    assert_status(q, cpmq_dispatch_batch(q, d->by->service, d->outcomes, d->count), d->overall);
    check_outcomes(d);
}

static void dispatch_guid(trial *t)
{
    const dispatches *d = prepare(t, 1, BY_GUID);
    cpmq *q = d->by->q;

    if (d->count > 0)
        assert_status(q,
                      cpmq_dispatch_guid(q, d->by->service, d->messages->guid, d->outcomes->reason),
                      d->overall);
}

static void pool_dispatch(trial *t)
{
    bool by_guid = rng_one_in(&t->rng, 2);
    const dispatches *d = prepare(t, 1, by_guid ? BY_GUID : FENCED);
    const char *service = d->by->service;
    const char *reason = d->outcomes->reason;

    if (d->count > 0)
        assert_int_equal(
            by_guid ? cpmq_pool_dispatch_guid(t->pool, service, d->messages->guid, reason, NULL)
                    : cpmq_pool_dispatch(t->pool, service, d->messages, reason, NULL),
            d->overall);
}

static void release(trial *t)
{
    const dispatches *d = prepare(t, a_few(t), RELEASING);
    cpmq *q = d->by->q;

    assert_status(q, cpmq_release(q, d->by->service, d->messages, d->count), d->overall);
}

/* ---- Picking up ---- */

/* Fills in the request's queues, and returns them as a list. */
static const char *choose_queues(trial *t, model_request *request)
{
    const char *list = "";

    for (int i = rng_below(&t->rng, QUEUE_COUNT); i >= 0; i--) {
        request->queues[i] = ANY(t, queue_names);
        list = text("%s, %s", list, request->queues[i]);
    }
    return list;
}

/* Whether the model gives the same messages, and leaves the same ones. It works on a copy. */
static bool model_agrees(const trial *t, model_request request, batch got, listing left)
{
    model copy = t->model;
    entry expected[MOST_AT_ONCE];
    bool same = model_pick_up(&copy, &request, expected) == got.count;
    size_t alive = 0;

    for (size_t i = 0; same && i < got.count; i++)
        same = strcmp(got.messages[i].guid, expected[i].guid) == 0;
    for (size_t i = 0; same && i < left.count; i++) {
        const entry *e = model_find(&copy, left.entries[i].guid);

        same = e && e->state == left.entries[i].state;
    }
    for (size_t i = 0; i < copy.count; i++)
        alive += copy.entries[i].state != CPMQ_DEAD;
    return same && alive == left.count;
}

static void describe_pickup(const trial *t, const model_request *request, const cpmq_message *got,
                            size_t count)
{
    for (const entry *e = t->model.entries; e < t->model.entries + t->model.count; e++)
        printf("%s %s %d %d: state %d, background %d, old %d, suspicion %d\n", e->guid,
               e->item.queue, e->item.object_id, e->item.object_type, e->state, e->background,
               e->old, e->suspicion);
    for (const char *const *queue = request->queues; *queue; queue++)
        printf("%s, ", *queue);
    printf("capacity %zu, exclusive %d\n", request->capacity, request->exclusive);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        for (unsigned i = 0; i < SETTING_COUNT; i++)
            if (t->model.settings[queue][i] != 0)
                printf("%s has %s\n", queue_names[queue], cpmq_setting_name(i));
    for (size_t i = 0; i < count; i++)
        printf("the library gave %s\n", got[i].guid);
}

/*
 * Three things are up to the library: which pickups take overdue messages first,
 * how few messages a handle looks at after it has met suspects, and how far it
 * reads on to fill a batch among duplicates.
 */
static model_request as_the_library_took_it(trial *t, model_request request, bool met_suspects,
                                            batch got)
{
    static const size_t batch_limits[] = {0, 4, 1};
    listing left = list_live(t->q, NULL);

    for (size_t i = 0; i < 2 * (met_suspects ? COUNT(batch_limits) : 1); i++) {
        request.overdue_first = i % 2;
        request.batch_limit = batch_limits[i / 2];
        for (request.fill = 0; request.fill <= request.capacity; request.fill++)
            if (model_agrees(t, request, got, left))
                return request;
    }
    describe_pickup(t, &request, got.messages, got.count);
    FAIL("the model picks up or leaves other messages");
}

static void accept_pickup(trial *t, client *owner, model_request *request, cpmq_message *got,
                          size_t count)
{
    entry expected[MOST_AT_ONCE];

    *request = as_the_library_took_it(t, *request, owner->met_suspects, (batch){got, count});
    model_pick_up(&t->model, request, expected);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(got[i].queue, expected[i].item.queue);
        assert_int_equal(got[i].object_id, expected[i].item.object_id);
        assert_int_equal(got[i].object_type, expected[i].item.object_type);
        assert_int_equal(got[i].attempts, expected[i].attempts);
        assert_int_equal(got[i].suspect, expected[i].suspicion >= ALONE_FROM_SUSPICION);
        t->deliveries[t->delivered++ % DELIVERY_COUNT] =
            (delivery){got[i], expected[i].pickup, owner};
    }
}

/* With dispatches, it is cpmq_dispatch_next(). */
static void pick_up_with(trial *t, client *c, model_request wanted, const char *queues,
                         dispatches *d)
{
    const cpmq_request request = {queues, c->service, .exclusive = wanted.exclusive};
    cpmq_message got[MOST_AT_ONCE];
    size_t count = 0;
    cpmq_status status =
        d ? cpmq_dispatch_next(c->q, &request, d->outcomes, d->count, got, wanted.capacity, &count)
          : cpmq_next_batch(c->q, &request, got, wanted.capacity, &count);

    if (c->lease == LEASE_LOST) {
        assert_status(c->q, status, CPMQ_ERR_LOST);
        return;
    }
    assert_status(c->q, status, count > 0 ? CPMQ_OK : CPMQ_EMPTY);
    wanted.service = c->service;
    accept_pickup(t, c, &wanted, got, count);
    c->met_suspects = wanted.batch_limit > 0 || (count == 0 && c->met_suspects);
}

static void pick_up_for(trial *t, client *c, dispatches *d)
{
    model_request wanted = {.exclusive = rng_one_in(&t->rng, 3)};
    const char *queues = choose_queues(t, &wanted);

    wanted.capacity = rng_one_in(&t->rng, 2) ? 1 : a_few(t);
    pick_up_with(t, c, wanted, queues, d);
}

static void pick_up(trial *t)
{
    pick_up_for(t, &ANY(t, t->clients), NULL);
}

static void dispatch_next(trial *t)
{
    dispatches *d = prepare(t, a_few(t), FENCED);

    pick_up_for(t, d->by, d);
    check_outcomes(d);
}

static void pool_next(trial *t)
{
    client *c = &ANY(t, t->clients);
    model_request wanted = {c->service, .capacity = 1};
    cpmq_message got;
    cpmq_status status = cpmq_pool_next(t->pool, choose_queues(t, &wanted), c->service, &got, NULL);

    assert_in_range(status, CPMQ_OK, CPMQ_EMPTY);
    accept_pickup(t, c, &wanted, &got, status == CPMQ_OK);
}

static void reset_service(trial *t, const char *service)
{
    uint64_t count = 0;

    assert_ok(t->q, cpmq_reset(t->q, service, &count));
    assert_int_equal(count, model_recover(&t->model, service, NULL));
}

static void reset(trial *t)
{
    reset_service(t, ANY(t, services));
}

/* Enough crashes in a row to narrow the suspicion down to single messages. */
static void crash_repeatedly(trial *t)
{
    client *c = &ANY(t, t->clients);
    model_request wanted = {.capacity = MOST_AT_ONCE};
    const char *queues = choose_queues(t, &wanted);

    for (int i = 3 + rng_below(&t->rng, 6); i > 0; i--) {
        reset_service(t, c->service);
        pick_up_with(t, c, wanted, queues, NULL);
    }
}

/* ---- Time, which passes by an UPDATE; a pickup does what is due before it says "empty" ---- */

static void fall_due(trial *t)
{
    for (entry *e = t->model.entries; e < t->model.entries + t->model.count; e++) {
        if (e->state != CPMQ_WAITING || rng_one_in(&t->rng, 3))
            continue;
        plain_run(t->sql, "UPDATE cpmq_attempt SET due_ms = 1 WHERE messageguid = '%s'", e->guid);
        model_requeue(e);
    }
    assert_empty(t->q, "unused");
}

/* The library chooses some short waits itself. They must not end unasked on a slow machine. */
static void prolong_waits(trial *t)
{
    for (const entry *e = t->model.entries; e < t->model.entries + t->model.count; e++) {
        if (e->state == CPMQ_WAITING && e->reason &&
            (strcmp(e->reason, "UNAVAILABLE") == 0 || strcmp(e->reason, LIBRARY_REASON) == 0)) {
            plain_run(t->sql,
                      "UPDATE cpmq_attempt SET due_ms = due_ms + %d WHERE state = 'waiting'",
                      HOUR_MS);
            return;
        }
    }
}

static void grow_old(trial *t)
{
    static const char *const earlier[] = {
        [ENGINE_SQLITE] = "datetime(substr(created, 1, 19), '-2 hours') || substr(created, 20)",
        [ENGINE_POSTGRES] = "created - interval '2 hours'",
        [ENGINE_MARIADB] = "created - INTERVAL 2 HOUR"};

    plain_run(t->sql, "UPDATE oscpmqueue SET created = %s", earlier[plain_engine(t->sql)]);
    plain_run(t->sql, "UPDATE cpmq_attempt SET created = %s", earlier[plain_engine(t->sql)]);
    for (entry *e = t->model.entries; e < t->model.entries + t->model.count; e++)
        e->old = true;
}

static void pass_hold_limit(trial *t)
{
    const char *queue = ANY(t, queue_names);

    store_setting(t->q, queue, CPMQ_SETTING_HOLD_LIMIT_MS, 1);
    sleep_ms(TICK_MS);
    assert_empty(t->q, "unused");
    store_setting(t->q, queue, CPMQ_SETTING_HOLD_LIMIT_MS, CPMQ_UNSET);
    for (int i = 0; i < CLIENT_COUNT; i++)
        model_recover(&t->model, services[i], queue);
}

static void expire_leases(trial *t)
{
    for (int times = 1 + rng_below(&t->rng, 3); times > 0; times--) {
        plain_run(t->sql, "UPDATE cpmq_lease SET expires_ms = 1");
        assert_empty(t->q, "unused");
        for (client *c = t->clients; c < t->clients + CLIENT_COUNT; c++) {
            if (c->lease == LEASE_HELD && c->missed++ == MARKS_BEFORE_EXPIRY) {
                model_recover(&t->model, c->service, NULL);
                c->lease = LEASE_ENDED;
            }
        }
    }
}

static void use_lease(trial *t)
{
    client *c = &ANY(t, t->clients);

    c->missed = 0;
    if (c->lease == LEASE_NONE || rng_one_in(&t->rng, 3)) {
        assert_ok(c->q, cpmq_lease_acquire(c->q, c->service, HOUR_MS));
        model_recover(&t->model, c->service, NULL);
        c->lease = LEASE_HELD;
    } else if (c->lease == LEASE_LOST || rng_one_in(&t->rng, 3)) {
        assert_ok(c->q, cpmq_lease_release(c->q));
        c->lease = LEASE_NONE;
    } else {
        c->lease = c->lease == LEASE_HELD ? LEASE_HELD : LEASE_LOST;
        assert_status(c->q, cpmq_lease_renew(c->q),
                      c->lease == LEASE_HELD ? CPMQ_OK : CPMQ_ERR_LOST);
    }
}

/* ---- What operators do ---- */

static bool note_setting(void *value, const cpmq_queue_setting *setting)
{
    cpmq_setting_value *wanted = value;

    if (setting->setting == wanted->setting)
        wanted->value = setting->stored ? setting->value : CPMQ_UNSET;
    return true;
}

/* It also spares the wait until the handle would read the settings by itself. */
static void assert_stored(cpmq *q, const char *queue, cpmq_setting_value expected)
{
    cpmq_setting_value read = {expected.setting, 0};

    assert_ok(q, cpmq_queue_settings(q, queue, note_setting, &read));
    assert_int_equal(read.value, expected.value);
}

static void change_setting(trial *t)
{
    static const cpmq_setting_value choices[] = {
        {CPMQ_SETTING_MAX_ATTEMPTS, 2},      {CPMQ_SETTING_MAX_ATTEMPTS, 9},
        {CPMQ_SETTING_MAX_CRASHES, 2},       {CPMQ_SETTING_MIN_AGE_MS, HOUR_MS},
        {CPMQ_SETTING_MAX_WAIT_MS, HOUR_MS}, {CPMQ_SETTING_MAX_WAIT_MS, HOUR_MS},
        {CPMQ_SETTING_EXCLUSIVE, 1},         {CPMQ_SETTING_PAUSED, 1}};
    const char *queue = ANY(t, queue_names);
    cpmq_setting_value change = ANY(t, choices);
    int64_t *paused = model_setting(&t->model, queue, CPMQ_SETTING_PAUSED);
    cpmq *pooled;

    if (*paused && rng_one_in(&t->rng, 2))
        change.setting = CPMQ_SETTING_PAUSED;
    int64_t *stored = model_setting(&t->model, queue, change.setting);
    *stored = *stored ? 0 : change.value;
    change.value = *stored ? *stored : CPMQ_UNSET;
    if (stored == paused)
        assert_ok(t->q, (*paused ? cpmq_pause : cpmq_resume)(t->q, queue));
    else
        assert_ok(t->q, cpmq_queue_set(t->q, queue, &change, 1));

    for (int i = 0; i < CLIENT_COUNT; i++)
        assert_stored(t->clients[i].q, queue, change);
    assert_int_equal(cpmq_pool_acquire(t->pool, 0, &pooled, NULL), CPMQ_OK);
    assert_stored(pooled, queue, change);
    cpmq_pool_release(t->pool, pooled);
}

static void retry_now(trial *t)
{
    const char *queue = ANY(t, queue_names);
    uint64_t count = 0;

    assert_ok(t->q, cpmq_retry_now(t->q, queue, &count));
    assert_int_equal(count, model_retry_now(&t->model, queue));
}

static void cancel(trial *t)
{
    const char *queue = ANY(t, queue_names);
    cpmq_cancel_filter filter = {.object_id = ANY(t, object_ids)};
    const model before = t->model;
    const char *removed = "''";
    uint64_t count = 0;

    filter.object_type = rng_below(&t->rng, 2);
    filter.background = rng_one_in(&t->rng, 2);
    filter.by_id = rng_one_in(&t->rng, 2);
    filter.by_type = rng_one_in(&t->rng, 3);
    filter.all = !filter.background && !filter.by_id && !filter.by_type;
    filter.dry_run = rng_one_in(&t->rng, 4);
    assert_ok(t->q, cpmq_cancel(t->q, queue, &filter, &count));
    assert_int_equal(count, model_cancel(&t->model, queue, &filter));

    for (const entry *e = before.entries; e < before.entries + before.count; e++)
        if (!model_find(&t->model, e->guid))
            removed = text("%s, '%s'", removed, e->guid);
    assert_int_equal(
        plain_int(t->sql, "SELECT count(*) FROM cpmq_attempt WHERE messageguid IN (%s)", removed),
        0);
}

static void move_dead(trial *t)
{
    const delivery *drawn = &ANY(t, t->deliveries);
    cpmq_dead_filter filter = {0};
    bool retry = rng_one_in(&t->rng, 2);
    uint64_t count = 0;

    filter.guid = rng_one_in(&t->rng, 3) && drawn->owner ? drawn->message.guid : NULL;
    filter.queue = rng_one_in(&t->rng, 2) ? ANY(t, queue_names) : NULL;
    filter.reason = rng_one_in(&t->rng, 3) ? "groß" : NULL;
    assert_ok(t->q, (retry ? cpmq_dead_retry_with : cpmq_dead_purge_with)(t->q, &filter, &count));
    assert_int_equal(count, model_move_dead(&t->model, &filter, retry));
}

const char *trial_step(trial *t)
{
    static const struct step {
        const char *name;
        void (*take)(trial *t);
        int percent;
    } steps[] = {
        {"create", create, 19},
        {"pick_up", pick_up, 15},
        {"dispatch", dispatch, 10},
        {"dispatch_next", dispatch_next, 9},
        {"dispatch_guid", dispatch_guid, 3},
        {"pool_next", pool_next, 5},
        {"pool_dispatch", pool_dispatch, 5},
        {"release", release, 3},
        {"reset", reset, 3},
        {"crash_repeatedly", crash_repeatedly, 2},
        {"fall_due", fall_due, 4},
        {"grow_old", grow_old, 3},
        {"pass_hold_limit", pass_hold_limit, 1},
        {"use_lease", use_lease, 4},
        {"expire_leases", expire_leases, 2},
        {"change_setting", change_setting, 5},
        {"retry_now", retry_now, 2},
        {"cancel", cancel, 2},
        {"move_dead", move_dead, 3},
    };
    const struct step *chosen = steps;

    for (int lot = rng_below(&t->rng, 100); lot >= chosen->percent; chosen++)
        lot -= chosen->percent;
    chosen->take(t);
    prolong_waits(t);
    return chosen->name;
}
