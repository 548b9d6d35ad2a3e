#include "plain_driver.h"
#include "process.h"

#include "../../examples/common/url.h"

#include <stdlib.h>
#include <string.h>

struct plain_rows {
    FILE *stream;
    bool started;
};

static const struct {
    const char *prefix;
    const plain_driver *driver;
} drivers[] = {
#ifdef WITH_SQLITE
    {"sqlite", &plain_sqlite},
#endif
#ifdef WITH_POSTGRES
    {"postgres", &plain_postgres},
#endif
#ifdef WITH_ODBC
    {"odbc", &plain_odbc},
#endif
    {"", NULL},
};

static void disconnect(void *thing)
{
    plain *db = thing;

    db->driver->close(db);
    free(db);
}

plain *plain_open(const char *url)
{
    database where;
    const char *problem = url_parse(url, &where);
    size_t i = 0;

    if (problem)
        FAIL("%s", problem);
    while (strncmp(url, drivers[i].prefix, strlen(drivers[i].prefix)) != 0)
        i++;
    plain *db = calloc(1, sizeof *db);
    if (!db || !drivers[i].driver)
        abort();
    db->driver = drivers[i].driver;
    defer(disconnect, db);
    db->driver->open(db, where.target);
    return db;
}

engine plain_engine(const plain *db)
{
    return db->engine;
}

const char *plain_versions(plain *db)
{
    plain_names names = db->driver->names(db);

    return text("database: %s\ndriver:   %s\ndialect:  %s", names.database, names.driver,
                names.dialect);
}

void *plain_native(const plain *db)
{
    return db->native;
}

void plain_rows_add(plain_rows *rows, int column, const char *value)
{
    if (rows->started)
        fputc(column == 0 ? '\n' : '|', rows->stream);
    fputs(value ? value : "NULL", rows->stream);
    rows->started = true;
}

static const char *attempt(plain *db, const char *sql, char **result)
{
    size_t size = 0;
    plain_rows rows = {open_memstream(result, &size), false};

    if (!rows.stream)
        abort();
    const char *error = db->driver->query(db, sql, &rows);
    fclose(rows.stream);
    defer(free, *result);
    return error;
}

static char *query(plain *db, const char *sql)
{
    char *result = NULL;
    const char *error = attempt(db, sql, &result);

    if (error)
        FAIL("%.300s: %s", sql, error);
    return result;
}

/* Declares `sql`, from the calling function's format and arguments. */
#define FORMAT_SQL()                                                                               \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const char *sql = vtext(format, arguments);                                                    \
    va_end(arguments)

void plain_run(plain *db, const char *format, ...)
{
    FORMAT_SQL();
    query(db, sql);
}

char *plain_text(plain *db, const char *format, ...)
{
    FORMAT_SQL();
    return query(db, sql);
}

int64_t plain_int(plain *db, const char *format, ...)
{
    FORMAT_SQL();
    const char *result = query(db, sql);
    char *end = NULL;
    int64_t number = strtoll(result, &end, 10);

    if (end == result || *end)
        FAIL("%s: \"%s\" is not one integer", sql, result);
    return number;
}

const char *plain_try(plain *db, const char *format, ...)
{
    FORMAT_SQL();
    char *result = NULL;

    return attempt(db, sql, &result);
}

void plain_begin(plain *db)
{
    db->driver->transact(db, PLAIN_BEGIN);
}

void plain_commit(plain *db)
{
    db->driver->transact(db, PLAIN_COMMIT);
}

void plain_rollback(plain *db)
{
    db->driver->transact(db, PLAIN_ROLLBACK);
}

bool plain_someone_waits(plain *db)
{
    if (plain_engine(db) == ENGINE_POSTGRES)
        return plain_int(db, "SELECT count(*) FROM pg_stat_activity WHERE datname = "
                             "current_database() AND wait_event_type = 'Lock'");
    sleep_ms(110); /* the table is refreshed only after a pause */
    return plain_int(db, "SELECT count(*) FROM information_schema.innodb_lock_waits");
}

cpmq *plain_borrow(plain *db, const cpmq_options *options)
{
    cpmq *q = NULL;
    cpmq_status status = db->driver->borrow(&q, db->native, options);

    defer_close(q);
    if (status != CPMQ_OK)
        FAIL("cannot borrow the connection: %s", cpmq_errmsg(q));
    return q;
}
