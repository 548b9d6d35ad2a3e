#define _XOPEN_SOURCE 700 /* NOLINT: for nftw() */
#include "fixture.h"

#include "../../examples/common/url.h"
#include "process.h"
#include "sandbox.h"

#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { HUNG_AFTER_S = 300 };

typedef struct test_state {
    fixture shown; /* first, so that a fixture leads back here */
    plain *sql;
    timer_t watchdog;
} test_state;

static const char *target_name = "none";
static void (*prepare_target)(fixture *f);

void fixture_configure(const char *name, void (*prepare)(fixture *f))
{
    target_name = name;
    prepare_target = prepare;
}

void fixture_locate(fixture *f, const char *url)
{
    database where;
    const char *problem = url_parse(url, &where);

    if (problem)
        FAIL("%s", problem);
    f->url = url;
    f->backend = where.backend;
    f->target = where.target;
}

static void report_hang(int signal_number)
{
    static const char message[] = "The test has hung.\n";

    (void)signal_number;
    _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 2 : 1);
}

static void stop_watchdog(void *timer)
{
    timer_delete(*(timer_t *)timer);
}

/* On a signal of its own, which leaves alarm() to the tests. */
static void start_watchdog(timer_t *timer)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX - 1};

    signal(event.sigev_signo, report_hang);
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, timer), 0);
    timer_settime(*timer, 0, &(struct itimerspec){.it_value.tv_sec = HUNG_AFTER_S}, NULL);
    defer(stop_watchdog, timer);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void remove_tree(void *dir)
{
    nftw(dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static const char *make_directory(void)
{
    char *dir = text("%s/test-XXXXXX", getenv("CPMQ_TEST_DIR"));

    assert_non_null(mkdtemp(dir));
    chmod(dir, 0755); /* for tests that drop root's rights */
    defer(remove_tree, dir);
    return dir;
}

int fixture_setup_bare(void **state)
{
    scope_end(); /* CMocka skips the teardown after a set-up that failed */

    test_state *test = scoped_alloc(1, sizeof *test);
    start_watchdog(&test->watchdog);
    test->shown.name = target_name;
    test->shown.dir = make_directory();
    if (prepare_target)
        prepare_target(&test->shown);
    *state = test;
    return 0;
}

static void set_up(fixture *f)
{
    f->q = fixture_open(f, NULL);
    assert_ok(f->q, cpmq_setup(f->q));
}

int fixture_setup(void **state)
{
    fixture_setup_bare(state);
    set_up(*state);
    return 0;
}

int fixture_teardown(void **state)
{
    (void)state;
    scope_end();
    return 0;
}

cpmq *fixture_open(const fixture *f, const cpmq_options *options)
{
    cpmq *q = NULL;
    cpmq_status status = cpmq_open(&q, f->backend, f->target, options);

    defer_close(q);
    assert_ok(q, status);
    return q;
}

plain *fixture_sql(fixture *f)
{
    test_state *test = (test_state *)f;

    if (!f->url)
        skip();
    if (!test->sql)
        test->sql = plain_open(f->url);
    return test->sql;
}

void fixture_disconnect(fixture *f)
{
    test_state *test = (test_state *)f;

    release_early(f->q);
    release_early(test->sql);
    f->q = NULL;
    test->sql = NULL;
}

server *fixture_own_server(fixture *f)
{
    if (!f->throw_away_server)
        skip();
    fixture_disconnect(f);

    server *own = server_create(f->engine == ENGINE_POSTGRES ? "postgres" : "mariadb", NULL);
    fixture_locate(f, strstr(f->name, "odbc") ? own->odbc_url : own->url);
    set_up(f);
    return own;
}

char *fixture_pooled_url(fixture *f)
{
    const server *pooler = server_create("pgbouncer", shared_server_dir("postgres"));
    const char *name = plain_text(fixture_sql(f), "SELECT current_database()");

    return strstr(f->name, "odbc") ? url_with(pooler->odbc_url, "Database", name)
                                   : url_with(pooler->url, "dbname", name);
}

void check_status(const cpmq *q, cpmq_status actual, cpmq_status expected, const char *call,
                  const char *file, int line)
{
    if (actual != expected)
        fail_at(file, line, "%s gave \"%s\", not \"%s\": %s", call, cpmq_status_text(actual),
                cpmq_status_text(expected), q ? cpmq_errmsg(q) : "");
}

void check_contains(const char *whole, const char *part, const char *file, int line)
{
    if (!whole || !strstr(whole, part))
        fail_at(file, line, "\"%s\" is not in \"%s\"", part, whole ? whole : "NULL");
}
