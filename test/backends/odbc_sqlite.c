#include "../support/harness.h"
#include "../support/queue.h"

#include <cpmq/odbc.h>
#include <signal.h>
#include <unistd.h>

#ifdef WITH_SQLITE
#include "../support/sqlite_steps.h"
#endif

static const char *path_of(const fixture *f)
{
    const char *path = strstr(f->target, "Database=") + strlen("Database=");

    return text("%.*s", (int)strcspn(path, ";"), path);
}

static void odbc_and_embedded_handles_share_one_file_in_wal_mode(void **state)
{
#ifndef WITH_SQLITE
    skip();
#endif
    fixture *f = *state;

    put_range(f->q, "Übung", 1, 2);
    assert_int_equal(access(text("%s-wal", path_of(f)), F_OK), 0);
    fixture_locate(f, text("sqlite:%s", path_of(f)));

    cpmq *embedded = fixture_open(f, NULL);
    put(embedded, "Übung", 1);
    finish(embedded, "w", take(f->q, "Übung", "w"), "kaputt 💥");
    assert_drains(embedded, "Übung", "2");
    assert_string_equal(list_dead(f->q, NULL).entries[0].reason, "kaputt 💥");
}

static void a_file_that_cannot_be_opened_is_named_as_the_cause(void **state)
{
    fixture *f = *state;
    FILE *letter = fopen(text("%s/letter", f->dir), "w");

    assert_non_null(letter);
    fputs(repeated("This is no database. ", 100), letter);
    fclose(letter);
    for (const char *const *name = (const char *[]){"letter", "missing/queue.db", NULL}; *name;
         name++) {
        cpmq *q;
        cpmq_status status = cpmq_open(&q, &cpmq_odbc_backend,
                                       text("Driver=SQLite3;Database=%s/%s", f->dir, *name), NULL);
        const char *message = text("%s", cpmq_errmsg(q));

        cpmq_close(q);
        assert_int_equal(status, CPMQ_ERR_DATABASE);
        assert_contains(message, "must be a SQLite database");
    }
}

static void a_full_or_read_only_file_is_named_and_changes_nothing(void **state)
{
    fixture *f = *state;
    plain *host = fixture_sql(f);
    cpmq *q = plain_borrow(host, NULL);
    cpmq_item *items = scoped_alloc(5000, sizeof *items);

    for (int32_t i = 0; i < 5000; i++)
        items[i] = (cpmq_item){"A", i, 1};
    put(q, "A", 1);
    plain_run(host, "PRAGMA max_page_count = 30");
    assert_status(q, cpmq_create_many(q, items, 5000), CPMQ_ERR_DATABASE);
    assert_contains(cpmq_errmsg(q), "disk is full");

    plain_run(host, "PRAGMA query_only = on");
    assert_status(q, cpmq_create(q, "A", 2, 1), CPMQ_ERR_DATABASE);
    assert_contains(cpmq_errmsg(q), "readonly");
    assert_drains(f->q, "A", "1");
}

#ifdef WITH_SQLITE
static void pickups_do_not_read_the_objects_rows_in_other_queues(void **state)
{
    enum { ROWS = 10000 };
    fixture *f = *state;

    put_range(f->q, "RENDITION", 1, ROWS);
    plain_run(fixture_sql(f), "UPDATE oscpmqueue SET osid = 1");
    put(f->q, "A", 1);
    put(f->q, "A", 1);
    count_steps_of_new_connections(true);
    cpmq *q = fixture_open(f, NULL);
    count_steps_of_new_connections(false);

    assert_drains(q, "A", "1");
    assert_in_range(steps, 1, ROWS);
}
#endif

typedef struct family {
    fixture *f;
    _Atomic int step;
} family;

static void outlive_the_parents_connection(void *argument)
{
    family *shared = argument;
    cpmq *q = fixture_open(shared->f, NULL);

    put(q, "A", 2);
    shared->step = 1;
    EVENTUALLY(shared->step == 2);
    put(q, "A", 3);
    raise(SIGKILL);
}

/* If the child held no lock, the parent would think itself the last user and delete the log. */
static void a_child_that_opens_beside_an_inherited_handle_loses_no_commit(void **state)
{
    fixture *f = *state;
    family *shared = shared_alloc(sizeof *shared);

    shared->f = f;
    put(f->q, "A", 1);
    child *process = child_start(outlive_the_parents_connection, shared);
    EVENTUALLY(shared->step == 1);
    fixture_disconnect(f);
    shared->step = 2;
    assert_int_equal(child_wait(process), 128 + SIGKILL);
    assert_drains(fixture_open(f, NULL), "A", "3 2 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(odbc_and_embedded_handles_share_one_file_in_wal_mode),
        BARE_TEST(a_file_that_cannot_be_opened_is_named_as_the_cause),
        TEST(a_full_or_read_only_file_is_named_and_changes_nothing),
#ifdef WITH_SQLITE
        TEST(pickups_do_not_read_the_objects_rows_in_other_queues),
#endif
        TEST(a_child_that_opens_beside_an_inherited_handle_loses_no_commit),
    };

    return run_on_targets(ON_ODBC_SQLITE, tests, COUNT(tests));
}
