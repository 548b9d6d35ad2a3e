#include "errors.h"

#include <stdio.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static cpmq_status classify(const pg_session *pg, const char *sqlstate, const char *text)
{
    static const struct {
        const char *prefix;
        cpmq_status status;
    } classes[] = {
        {"08", CPMQ_ERR_DISCONNECTED},  /* connection exceptions */
        {"57P", CPMQ_ERR_DISCONNECTED}, /* shutdowns */
        {"40001", CPMQ_ERR_BUSY},       /* serialization failure */
        {"40P01", CPMQ_ERR_BUSY},       /* deadlock */
        {"55P03", CPMQ_ERR_BUSY},       /* lock timeout */
        {"57014", CPMQ_ERR_BUSY},       /* cancelled */
        {"42P01", CPMQ_ERR_SCHEMA},     /* no such table */
        {"42703", CPMQ_ERR_SCHEMA},     /* no such column */
        {"22P05", CPMQ_ERR_INVALID},    /* the database's encoding cannot hold the name */
        {"22001", CPMQ_ERR_INVALID},    /* the column cannot */
    };

    /* A server that has become read-only is left for the writable one. */
    if (PQstatus(pg->conn) != CONNECTION_OK ||
        (!cpmq_pg_is_borrowed(pg) && strcmp(sqlstate, "25006") == 0))
        return CPMQ_ERR_DISCONNECTED;
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
        if (starts_with(sqlstate, classes[i].prefix))
            return classes[i].status;
    /* No such type: a statement may meet the table's row type before the table. */
    if (strcmp(sqlstate, "42704") == 0 && strstr(text, "oscpmqueue"))
        return CPMQ_ERR_SCHEMA;
    return CPMQ_ERR_DATABASE;
}

cpmq_status cpmq_pg_fail(pg_session *pg, const PGresult *result)
{
    cpmq_error *error = pg->sql.endpoint->error;
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *text = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

    /* After a failure of libpq's own, nobody knows how far the server got. */
    if (!sqlstate || !text)
        return cpmq_error_set(error, CPMQ_ERR_DISCONNECTED, NULL, "%s",
                              result ? PQresultErrorMessage(result) : PQerrorMessage(pg->conn));

    cpmq_status status = classify(pg, sqlstate, text);
    pg->sql.cause = status == CPMQ_ERR_SCHEMA ? CAUSE_NO_TABLE : CAUSE_OTHER;
    return cpmq_error_set(error, status, sqlstate, "%s%s%s",
                          status == CPMQ_ERR_INVALID ? "the database cannot hold a name: " : "",
                          text, status == CPMQ_ERR_SCHEMA ? ": run `cpmqctl init`" : "");
}

/* ---- Logging in ---- */

/* Whether waiting will not help. A server that is starting, stopping or full is worth waiting for.
 */
static bool is_refusal(const char *sqlstate, const char *text)
{
    static const char *const sqlstates[] = {
        "28",    /* the password, the role or pg_hba.conf */
        "3D000", /* no such database */
        "42",    /* no right to connect, or an unknown setting */
        "22023", /* a setting's value */
    };
    /* PgBouncer has one SQLSTATE for everything, and libpq has none. */
    static const char *const phrases[] = {
        "authentication failed",         "no such database",      "no such user",
        "unsupported startup parameter", "invalid sslmode value", "invalid port number",
        "server does not support SSL",   "certificate",
    };

    for (size_t i = 0; i < sizeof sqlstates / sizeof *sqlstates; i++)
        if (starts_with(sqlstate, sqlstates[i]))
            return true;
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++)
        if (strstr(text, phrases[i]))
            return true;
    return false;
}

/* libpq gives the SQLSTATE of a failed login only inside its text: "FATAL:  28P01: password ...".
 */
cpmq_status cpmq_pg_fail_login(pg_session *pg)
{
    cpmq_error *error = pg->sql.endpoint->error;
    const char *rest = PQerrorMessage(pg->conn);
    char sqlstate[sizeof error->sqlstate] = "", text[sizeof error->message];
    size_t length = 0;

    while (*rest != '\0' && length < sizeof text - 1) {
        if (starts_with(rest, "\nLOCATION:  ")) {
            rest += 1 + strcspn(rest + 1, "\n");
        } else if (starts_with(rest, ":  ") &&
                   strspn(rest + 3, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 &&
                   rest[8] == ':') {
            (void)snprintf(sqlstate, sizeof sqlstate, "%.5s", rest + 3);
            rest += 8;
        } else {
            text[length++] = *rest++;
        }
    }
    text[length] = '\0';

    bool refused = PQconnectionNeedsPassword(pg->conn) || is_refusal(sqlstate, text);
    return cpmq_error_set(error, refused ? CPMQ_ERR_DATABASE : CPMQ_ERR_DISCONNECTED, sqlstate,
                          "%s", text);
}
