/* Recognising, migrating and examining the schema. */
#include "run.h"
#include "slots.h"
#include "values.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* ---- The version ---- */

const char *const cpmq_sql_tables[TABLE_COUNT] = {"oscpmqueue", "cpmq_version", "cpmq_attempt",
                                                  "cpmq_lease", "cpmq_setting", "cpmq_activity"};

enum {
    QUEUE_TABLE = 1,
    VERSION_TABLE = 2,
    ALL_TABLES = (1 << TABLE_COUNT) - 1,
    FIRST_WITH_COMPATIBLE = 2
};

static bool note_table(void *found, sql_column *columns)
{
    for (unsigned i = 0; i < TABLE_COUNT; i++)
        if (strcasecmp(cpmq_sql_text(&columns[0], ""), cpmq_sql_tables[i]) == 0)
            *(unsigned *)found |= 1U << i;
    return true;
}

static int read_version_number(const sql_column *column, int otherwise)
{
    int64_t number = cpmq_sql_integer(column, otherwise);

    return number > INT_MAX ? INT_MAX : number < 0 ? 0 : (int)number;
}

static bool read_versions(void *user, sql_column *columns)
{
    cpmq_schema *schema = user;

    schema->version = read_version_number(&columns[0], 0);
    schema->compatible = read_version_number(&columns[1], schema->version);
    return false;
}

typedef struct objection {
    cpmq_error *error;
    cpmq_status status;
} objection;

static bool refuse(void *user, sql_column *columns)
{
    objection *o = user;

    o->status =
        cpmq_error_set(o->error, CPMQ_ERR_SCHEMA, NULL, "%s", cpmq_sql_text(&columns[0], ""));
    return false;
}

cpmq_status cpmq_sql_check(sql_conn *conn, sql_statement statement, const sql_args *args)
{
    objection o = {conn->endpoint->error, CPMQ_OK};
    cpmq_status status = cpmq_sql_query(conn, statement, args, refuse, &o);

    return status == CPMQ_OK ? o.status : status;
}

static cpmq_status examine(sql_conn *conn, cpmq_schema *schema)
{
    unsigned found = 0;
    cpmq_status status = cpmq_sql_query(conn, STMT_TABLES, NULL, note_table, &found);

    *schema = (cpmq_schema){0};
    if (status == CPMQ_OK && found & VERSION_TABLE)
        status = cpmq_sql_query(conn, STMT_VERSION, NULL, read_versions, schema);
    if (status == CPMQ_OK && schema->version >= FIRST_WITH_COMPATIBLE)
        status = cpmq_sql_query(conn, STMT_COMPATIBILITY, NULL, read_versions, schema);
    /* What a newer schema should hold is not for this library to say. */
    if (status == CPMQ_OK && schema->version <= CPMQ_SCHEMA_VERSION)
        status = cpmq_sql_check(conn, found & QUEUE_TABLE ? STMT_CHECK_QUEUE : STMT_QUEUE_ELSEWHERE,
                                NULL);
    schema->incomplete = schema->version == CPMQ_SCHEMA_VERSION && found != ALL_TABLES;
    conn->schema_checked =
        status == CPMQ_OK && schema->version >= CPMQ_SCHEMA_VERSION && !schema->incomplete;
    return status;
}

cpmq_status cpmq_sql_version(cpmq_conn *opaque, cpmq_schema *schema)
{
    sql_conn *conn = opaque;

    if (!conn->schema_checked)
        return examine(conn, schema);
    *schema = (cpmq_schema){0};

    cpmq_status status = cpmq_sql_query(conn, STMT_COMPATIBILITY, NULL, read_versions, schema);
    return status != CPMQ_OK && conn->cause == CAUSE_NO_TABLE ? examine(conn, schema) : status;
}

/* ---- Migrating ---- */

/* Set-up polls, because a session that waits inside a statement can block another's index build. */
static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 50L * 1000 * 1000}, NULL);
}

static cpmq_status lock_migration(sql_conn *conn)
{
    while (cpmq_sql_has(conn, STMT_LOCK_MIGRATION)) {
        int64_t locked;
        cpmq_status status = cpmq_sql_ask(conn, STMT_LOCK_MIGRATION, NULL, &locked);

        if (status != CPMQ_OK || locked == 1)
            return status;
        pause_briefly();
    }
    return CPMQ_OK;
}

/* It keeps the text of an earlier failure. */
static cpmq_status unlock_migration(sql_conn *conn, cpmq_status status)
{
    cpmq_error first = *conn->endpoint->error;
    cpmq_status unlocked = cpmq_sql_query(conn, STMT_UNLOCK_MIGRATION, NULL, NULL, NULL);

    if (status == CPMQ_OK)
        return unlocked;
    *conn->endpoint->error = first;
    return status;
}

static bool note_again(void *again, sql_column *columns)
{
    *(bool *)again |= strcmp(cpmq_sql_text(&columns[0], ""), "again") == 0;
    return true;
}

/* A step that commits by itself may have lost a race with another set-up. */
static cpmq_status run_step(sql_conn *conn, const sql_template *step, bool *again)
{
    static const char serialization_failure[] = "40001";
    cpmq_status status = cpmq_sql_run_step(conn, step, note_again, again);

    if (status == CPMQ_OK || conn->depth > 0)
        return status;
    *again = strcmp(conn->endpoint->error->sqlstate, serialization_failure) == 0;
    return *again || conn->cause == CAUSE_ALREADY_THERE ? CPMQ_OK : status;
}

/* The version is read after each pause, since a newer library may have been at work meanwhile. */
static cpmq_status run_steps(sql_conn *conn)
{
    const sql_template *const *step = conn->dialect->steps;
    cpmq_schema schema;
    cpmq_status status = examine(conn, &schema);

    while (*step && status == CPMQ_OK && schema.version <= CPMQ_SCHEMA_VERSION) {
        bool again = false;

        status = run_step(conn, *step, &again);
        if (status == CPMQ_OK && again) {
            pause_briefly();
            status = examine(conn, &schema);
        } else {
            step++;
        }
    }
    conn->schema_checked = false;
    return status;
}

static cpmq_status run_steps_locked(sql_conn *conn)
{
    cpmq_status status = lock_migration(conn);

    return status == CPMQ_OK ? unlock_migration(conn, run_steps(conn)) : status;
}

cpmq_status cpmq_sql_migrate(cpmq_conn *opaque)
{
    sql_conn *conn = opaque;
    sql_ddl ddl = conn->dialect->ddl;

    if (ddl != DDL_IN_TRANSACTION && !conn->endpoint->borrowed)
        return run_steps_locked(conn);

    /* Beginning is also the way to learn whether the host has a transaction open. */
    cpmq_status status = cpmq_sql_begin(conn);
    if (status != CPMQ_OK)
        return status;
    if (ddl != DDL_IN_TRANSACTION && !conn->in_host) {
        status = cpmq_sql_finish(conn, CPMQ_OK);
        return status == CPMQ_OK ? run_steps_locked(conn) : status;
    }
    if (ddl == DDL_COMMITS)
        status = cpmq_error_set(conn->endpoint->error, CPMQ_ERR_UNSUPPORTED, NULL,
                                "on %s, setting up the schema would commit your transaction: "
                                "use a connection in autocommit mode",
                                conn->dialect->name);
    else
        status = run_steps_locked(conn);
    return cpmq_sql_finish(conn, status);
}

const char *cpmq_sql_script(const sql_dialect *dialect, const char *name, int from_version)
{
    if ((name && strcasecmp(name, dialect->name) != 0) || from_version < 0 ||
        from_version >= CPMQ_SCHEMA_VERSION)
        return NULL;
    return dialect->scripts[from_version];
}

/* ---- Findings ---- */

typedef struct inspection {
    cpmq_finding_fn visit;
    void *user;
    bool wanted;
} inspection;

static bool send_finding(void *user, sql_column *columns)
{
    inspection *to = user;
    cpmq_finding finding = {cpmq_sql_text(&columns[0], ""), cpmq_sql_text(&columns[1], ""),
                            cpmq_sql_text(&columns[2], "")};

    to->wanted = to->visit(to->user, &finding);
    return to->wanted;
}

static bool send_missing_index(void *user, sql_column *columns)
{
    char problem[128];

    (void)snprintf(problem, sizeof problem,
                   "the index %s is missing, so work slows down as the tables grow",
                   cpmq_sql_text(&columns[0], ""));
    return send_finding(user, (sql_column[]){{.text = "missing-index"},
                                             {.text = problem},
                                             {.text = "run `cpmqctl init` or cpmq_setup()"}});
}

cpmq_status cpmq_sql_inspect(cpmq_conn *conn, cpmq_finding_fn visit, void *user)
{
    inspection to = {visit, user, true};
    cpmq_status status = cpmq_sql_query(conn, STMT_MISSING_INDEXES, NULL, send_missing_index, &to);

    if (status == CPMQ_OK && to.wanted)
        status = cpmq_sql_query(conn, STMT_FINDINGS, NULL, send_finding, &to);
    return status;
}
