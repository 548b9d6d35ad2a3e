/* The core alone, on the in-memory backend. f->user is the store. */
#ifndef UNIT_H
#define UNIT_H

#include "../support/harness.h"
#include "../support/memory.h"
#include "../support/queue.h"

/* Ends a file of tests. */
#define UNIT_MAIN(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
                                                                                                   \
        return run_on_custom_target(&memory_target, tests, COUNT(tests));                          \
    }

#define add_hook(f, ...) memory_add_hook((f)->user, (memory_hook){__VA_ARGS__})

/* A handle on the same store through another vtable. */
static inline cpmq *open_with(const fixture *f, const cpmq_backend *backend,
                              const cpmq_options *options)
{
    fixture changed = *f;

    changed.backend = backend;
    return fixture_open(&changed, options);
}

/* A row of another program's, in the queue A, with the id as its GUID. */
static inline void put_at(const fixture *f, int32_t id, int64_t created_us)
{
    const cpmq_row row = {text("%032X", (unsigned)id), "A", id, 1, .created_us = created_us};

    memory_put(f->user, &row);
}

/* Messages with the ids 1 to `size` in the queue A, all a minute old. */
static inline void make_old_backlog(const fixture *f, int32_t size)
{
    put_range(f->q, "A", 1, size);
    memory_advance_clock(f->user, 60000);
}

static inline int64_t database_ms(const fixture *f)
{
    return memory_now_us(f->user) / 1000;
}

#endif
