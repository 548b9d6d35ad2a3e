/* For the tests that run through libpq and through psqlODBC alike. */
#ifndef POSTGRES_SHARED_H
#define POSTGRES_SHARED_H

#include "../support/harness.h"
#include "../support/queue.h"

enum { ON_BOTH_DRIVERS = ON_POSTGRES | ON_ODBC_POSTGRESQL };

/* The fixture's URL with another value for what the two drivers call by these keys. */
char *url_but(const fixture *f, const char *libpq_key, const char *odbc_key, const char *value);

/* Makes a schema that lasts until the test ends. */
void make_schema(const fixture *f, const char *name);

/* Makes a login role that may use no table, and returns its name. */
const char *make_user(fixture *f);
const char *url_as(const fixture *f, const char *user);

/* The handle lasts until the test ends, whatever the status. `options` may be NULL. */
cpmq_status try_open_at(const fixture *f, const char *url, const cpmq_options *options, cpmq **q);
cpmq *open_at(const fixture *f, const char *url, const cpmq_options *options);

#endif
