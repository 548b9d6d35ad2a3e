/* What each test is given in *state: a queue that no other test has touched. */
#ifndef FIXTURE_H
#define FIXTURE_H

#include "plain.h"
#include "server.h"

#include <cpmq.h>

typedef struct fixture {
    const char *name;            /* the target's, such as "odbc-mariadb" */
    const cpmq_backend *backend; /* these two are for cpmq_open() */
    const char *target;
    const char *url; /* the same place, for cpmqctl or plain_open(); NULL if there is no URL */
    engine engine;   /* the database behind the backend */
    bool throw_away_server; /* it is on a server that the tests made */
    const char *dir;        /* an empty directory, removed after the test */
    cpmq *q;                /* open, with the default options */
    void *user;             /* a custom target's own */
} fixture;

/* An entry in the list of tests. With BARE_TEST the schema is missing, and f->q is NULL. */
#define TEST(function) cmocka_unit_test_setup_teardown(function, fixture_setup, fixture_teardown)
#define BARE_TEST(function)                                                                        \
    cmocka_unit_test_setup_teardown(function, fixture_setup_bare, fixture_teardown)

/* Another handle, until the test ends or release_early(). `options` may be NULL. */
cpmq *fixture_open(const fixture *f, const cpmq_options *options);

/* The fixture's plain connection, made on first use. Skips the test if there is no URL. */
plain *fixture_sql(fixture *f);

/* Closes f->q and the plain connection: SQLite's must not be open across a fork. */
void fixture_disconnect(fixture *f);

/*
 * Moves the fixture to a server of its own, with the schema set up and f->q
 * open. Skips the test on a target that has no throw-away server.
 */
server *fixture_own_server(fixture *f);

/* The URL of the fixture's PostgreSQL database through a PgBouncer, until the test ends. */
char *fixture_pooled_url(fixture *f);

/* These show the handle's error text when they fail. */
#define assert_status(q, call, expected) check_status(q, call, expected, #call, __FILE__, __LINE__)
#define assert_ok(q, call) check_status(q, call, CPMQ_OK, #call, __FILE__, __LINE__)
#define assert_contains(whole, part) check_contains(whole, part, __FILE__, __LINE__)

/* ---- For the macros above, and the runner ---- */

void check_status(const cpmq *q, cpmq_status actual, cpmq_status expected, const char *call,
                  const char *file, int line);
void check_contains(const char *whole, const char *part, const char *file, int line);

int fixture_setup(void **state);
int fixture_setup_bare(void **state);
int fixture_teardown(void **state);

/* Sets how the fixtures of this process get their place; see custom_target. */
void fixture_configure(const char *name, void (*prepare)(fixture *f));

/* Fills in url, backend and target. */
void fixture_locate(fixture *f, const char *url);

#endif
