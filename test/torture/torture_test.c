/* The torture run: see docs/dev/torture.md. The defaults make the short one. */
#include "../support/rng.h"
#include "round.h"

/* A failure restarts the process, so each round is given its seed and does not count it. */
typedef struct round_label {
    int seed;
    char name[32];
} round_label;

static int seed;

static int set_up_round(void **state)
{
    seed = ((const round_label *)*state)->seed;
    return fixture_setup(state);
}

/* One line for each round that was checked, for totals.sh to add up. */
static void add_to_totals(const fixture *f, const round_plan *plan, const round_result *round)
{
    const char *path = getenv("TOTALS");
    const findings *found = &round->found;

    if (!path || !*path)
        return;
    FILE *totals = fopen(path, "a");
    if (!totals)
        FAIL("TOTALS: cannot write to %s", path);
    fprintf(totals, "%s %d %d %zu %d %zu %zu %zu %zu %zu\n", f->name, plan->seed, plan->upgrade,
            found->acknowledged, round->faults, found->deliveries, found->redeliveries,
            found->refused_dispatches, found->dead_letters, found->all_breaches + round->stalled);
    assert_int_equal(fclose(totals), 0);
}

static void no_promise_is_broken_under_faults(void **state)
{
    const round_plan plan = {.seed = seed,
                             .messages = number_setting("MESSAGES", 3000),
                             .faults = number_setting("FAULTS", 20),
                             .max_batch = number_setting("BATCH", 64),
                             .upgrade = seed % 2 == 1,
                             .log = stdout};
    round_result round = run_round(*state, &plan);

    add_to_totals(*state, &plan, &round);
    if (round.stalled)
        FAIL("the queue stalled");
    assert_int_equal(round.found.all_breaches, 0);
}

int main(void)
{
    size_t rounds = (size_t)number_setting("ROUNDS", 1);
    struct CMUnitTest *tests = calloc(rounds, sizeof *tests);
    round_label *labels = calloc(rounds, sizeof *labels);

    if (!tests || !labels)
        abort();
    for (size_t i = 0; i < rounds; i++) {
        round_label *label = &labels[i];

        label->seed = number_setting("SEED", 1) + (int)i;
        snprintf(label->name, sizeof label->name, "round with seed %d", label->seed);
        tests[i] = (struct CMUnitTest){label->name, no_promise_is_broken_under_faults, set_up_round,
                                       fixture_teardown, label};
    }
    int result = run_on_targets(ON_ALL, tests, rounds);
    free(labels);
    free(tests);
    return result;
}
