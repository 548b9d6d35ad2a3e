#include "errors.h"

#include "dialects.h"
#include "target.h"

#include <string.h>

static const struct {
    cpmq_status status;
    sql_cause shared;
    const char *advice;
} outcomes[] = {
    [ODBC_OTHER] = {CPMQ_ERR_DATABASE, CAUSE_OTHER, "database error"},
    [ODBC_CONTENTION] = {CPMQ_ERR_BUSY, CAUSE_OTHER, "the database is busy"},
    [ODBC_CONNECTION_LOST] = {CPMQ_ERR_DISCONNECTED, CAUSE_OTHER, "no connection to the database"},
    [ODBC_READ_ONLY] = {CPMQ_ERR_DISCONNECTED, CAUSE_OTHER, "the database is read-only"},
    [ODBC_DENIED] = {CPMQ_ERR_DATABASE, CAUSE_OTHER, "the database denies this user access"},
    [ODBC_NO_SCHEMA] = {CPMQ_ERR_DATABASE, CAUSE_OTHER,
                        "name the queue's schema with Database= or " ODBC_SCHEMA_KEY "="},
    [ODBC_NO_TABLE] = {CPMQ_ERR_SCHEMA, CAUSE_NO_TABLE,
                       "a table is missing: run `cpmqctl init` or cpmq_setup()"},
    [ODBC_NO_COLUMN] = {CPMQ_ERR_SCHEMA, CAUSE_NO_TABLE,
                        "a table lacks a column that `cpmqctl schema` shows"},
    [ODBC_NO_INDEX] = {CPMQ_ERR_SCHEMA, CAUSE_NO_INDEX,
                       "an index is missing: run `cpmqctl init` or cpmq_setup()"},
    [ODBC_ALREADY_THERE] = {CPMQ_ERR_DATABASE, CAUSE_ALREADY_THERE, "database error"},
    [ODBC_NO_TRANSACTION_OPEN] = {CPMQ_ERR_DATABASE, CAUSE_OTHER, "the transaction has ended"},
    [ODBC_TRANSACTION_OPEN] = {CPMQ_ERR_DATABASE, CAUSE_OTHER, "a transaction is open"},
    [ODBC_UNSTORABLE] = {CPMQ_ERR_INVALID, CAUSE_OTHER,
                         "a name does not fit the table's character set or column length"},
    [ODBC_ASCII_ONLY] = {CPMQ_ERR_INVALID, CAUSE_OTHER,
                         "this connection cannot carry text outside ASCII; use "
                         "a Unicode driver, SQLDriverConnectW(), and on MariaDB CHARSET=utf8mb4"},
    [ODBC_POOLED] = {CPMQ_ERR_DATABASE, CAUSE_OTHER,
                     "a connection pooler is losing prepared statements: add "
                     "UseServerSidePrepare=0 to the connection string"},
    [ODBC_BINLOG_FORMAT] = {CPMQ_ERR_DATABASE, CAUSE_OTHER,
                            "set the server's binlog_format to MIXED or ROW, and connect again"},
    [ODBC_BAD_TARGET] = {CPMQ_ERR_INVALID, CAUSE_OTHER,
                         "the ODBC driver or data source cannot be used"},
    [ODBC_BAD_FILE] = {CPMQ_ERR_DATABASE, CAUSE_OTHER,
                       "the file must be a SQLite database that this user may "
                       "write, in a directory that this user may write"},
    [ODBC_NO_MEMORY] = {CPMQ_ERR_NO_MEMORY, CAUSE_OTHER, "out of memory"},
};

/* What ODBC itself defines. A dialect's own list comes first. */
static const odbc_fault standard_faults[] = {
    {ODBC_CONNECTION_LOST, .sqlstate = "08"},
    {ODBC_CONNECTION_LOST, .sqlstate = "40003"},
    /* The driver gave up waiting, so the statement may have taken effect all the same. */
    {ODBC_CONNECTION_LOST, .sqlstate = "HYT"},
    {ODBC_CONTENTION, .sqlstate = "40001"},
    {ODBC_NO_TABLE, .sqlstate = "42S02"},
    {ODBC_NO_COLUMN, .sqlstate = "42S22"},
    {ODBC_UNSTORABLE, .sqlstate = "22001"},
    {ODBC_NO_MEMORY, .sqlstate = "HY001"},
    {.cause = ODBC_OTHER},
};

/* The same for a login, where drivers give most causes one SQLSTATE. */
static const odbc_fault standard_login_faults[] = {
    {ODBC_BAD_TARGET, .sqlstate = "IM"},
    {ODBC_BAD_TARGET, .text = "Can't open lib"},
    {ODBC_DENIED, .sqlstate = "28"},
    {ODBC_DENIED, .text = "authentication failed"},
    {ODBC_DENIED, .text = "no password supplied"},
    {ODBC_DENIED, .sqlstate = "42000"},
    {ODBC_NO_MEMORY, .sqlstate = "HY001"},
    {.cause = ODBC_OTHER},
};

/* The driver manager adds IM006 when a driver lacks an attribute, such as the login's limit. */
static bool is_warning(const odbc_diagnostic *record)
{
    return strncmp(record->sqlstate, "01", 2) == 0 || strcmp(record->sqlstate, "IM006") == 0;
}

static bool matches(const odbc_fault *fault, const odbc_diagnostic *record)
{
    if (fault->sqlstate && (is_warning(record) || strncmp(record->sqlstate, fault->sqlstate,
                                                          strlen(fault->sqlstate)) != 0))
        return false;
    return (!fault->native || fault->native == record->native) &&
           (!fault->text || strstr(record->message, fault->text));
}

typedef struct record_list {
    const odbc_diagnostic *records;
    size_t count;
} record_list;

/* Does nothing once the cause is known. */
static void look_up(odbc_diagnosis *diagnosis, const odbc_fault *fault, record_list all)
{
    for (; fault && fault->cause != ODBC_OTHER; fault++) {
        for (size_t i = 0; i < all.count && diagnosis->cause == ODBC_OTHER; i++) {
            if (matches(fault, &all.records[i])) {
                diagnosis->cause = fault->cause;
                memcpy(diagnosis->sqlstate, all.records[i].sqlstate, sizeof diagnosis->sqlstate);
            }
        }
    }
}

/* The text of each error; or if there are only warnings, of the last. */
static void describe(odbc_diagnosis *diagnosis, record_list all)
{
    sql_buffer *message = &diagnosis->message;

    for (size_t i = 0; i < all.count; i++) {
        if (is_warning(&all.records[i]) && (message->size > 0 || i + 1 < all.count))
            continue;
        if (message->size == 0)
            memcpy(diagnosis->sqlstate, all.records[i].sqlstate, sizeof diagnosis->sqlstate);
        cpmq_sql_add(message, message->size > 0 ? "; " : "");
        cpmq_sql_add(message, all.records[i].message);
    }
    if (all.count == 0)
        cpmq_sql_add(message, "the ODBC driver failed, and gave no reason");
}

odbc_diagnosis cpmq_odbc_diagnose(const odbc_dialect *dialect, const sql_buffer *diagnostics)
{
    record_list all = {(const odbc_diagnostic *)diagnostics->data,
                       diagnostics->size / sizeof(odbc_diagnostic)};
    odbc_diagnosis diagnosis = {0};

    describe(&diagnosis, all);
    if (dialect) {
        look_up(&diagnosis, dialect->faults, all);
        look_up(&diagnosis, standard_faults, all);
        return diagnosis;
    }
    for (const odbc_dialect *const *any = cpmq_odbc_dialects; *any; any++)
        look_up(&diagnosis, (*any)->login_faults, all);
    look_up(&diagnosis, standard_login_faults, all);
    if (diagnosis.cause == ODBC_OTHER)
        diagnosis.cause = ODBC_CONNECTION_LOST;
    return diagnosis;
}

cpmq_status cpmq_odbc_set_error(cpmq_error *error, odbc_cause cause, const char *sqlstate,
                                const char *detail)
{
    return cpmq_error_set(error, outcomes[cause].status, sqlstate, "%s%s%s", outcomes[cause].advice,
                          detail ? ": " : "", detail ? detail : "");
}

sql_cause cpmq_odbc_shared_cause(odbc_cause cause)
{
    return outcomes[cause].shared;
}
