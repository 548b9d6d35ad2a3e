#include "postgres_shared.h"

#include <unistd.h>

static bool is_odbc(const fixture *f)
{
    return strncmp(f->url, "odbc:", 5) == 0;
}

char *url_but(const fixture *f, const char *libpq_key, const char *odbc_key, const char *value)
{
    return url_with(f->url, is_odbc(f) ? odbc_key : libpq_key, value);
}

typedef struct schema {
    plain *db;
    const char *name;
} schema;

static void drop_schema(void *argument)
{
    const schema *it = argument;

    plain_run(it->db, "DROP SCHEMA \"%s\" CASCADE", it->name);
}

/* A queue that stayed behind in it would keep the next test from setting up its own. */
void make_schema(const fixture *f, const char *name)
{
    schema *it = scoped_alloc(1, sizeof *it);

    *it = (schema){plain_open(f->url), name};
    plain_run(it->db, "CREATE SCHEMA \"%s\"", name);
    defer(drop_schema, it);
}

/* Roles belong to the server, which all tests share. */
const char *make_user(fixture *f)
{
    static int made;
    const char *user = text("user_%d_%d", (int)getpid(), ++made);

    plain_run(fixture_sql(f), "CREATE ROLE %s LOGIN PASSWORD 'secret'", user);
    plain_run(fixture_sql(f), "GRANT USAGE ON SCHEMA public TO %s", user);
    return user;
}

const char *url_as(const fixture *f, const char *user)
{
    return url_with(url_but(f, "user", "Uid", user), is_odbc(f) ? "Pwd" : "password", "secret");
}

cpmq_status try_open_at(const fixture *f, const char *url, const cpmq_options *options, cpmq **q)
{
    fixture elsewhere = *f;

    fixture_locate(&elsewhere, url);

    cpmq_status status = cpmq_open(q, elsewhere.backend, elsewhere.target, options);
    defer_close(*q);
    return status;
}

cpmq *open_at(const fixture *f, const char *url, const cpmq_options *options)
{
    cpmq *q;
    cpmq_status status = try_open_at(f, url, options, &q);

    assert_ok(q, status);
    return q;
}
