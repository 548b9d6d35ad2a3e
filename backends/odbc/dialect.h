/* What differs between databases, apart from their SQL: one odbc_dialect in each of dialects/. */
#ifndef CPMQ_ODBC_DIALECT_H
#define CPMQ_ODBC_DIALECT_H

#include "../sql/dialect.h"

/* Why a call failed, as far as the library or its caller can act on it. */
typedef enum odbc_cause {
    ODBC_OTHER,
    ODBC_CONTENTION, /* a deadlock, or a time limit that the server enforced */
    ODBC_CONNECTION_LOST,
    ODBC_READ_ONLY,
    ODBC_DENIED,
    ODBC_NO_SCHEMA, /* none is chosen, or the chosen one does not exist */
    ODBC_NO_TABLE,
    ODBC_NO_COLUMN,
    ODBC_NO_INDEX, /* that a hint names */
    ODBC_ALREADY_THERE,
    ODBC_NO_TRANSACTION_OPEN,
    ODBC_TRANSACTION_OPEN, /* so no other can begin */
    ODBC_UNSTORABLE,       /* text that the column's character set or length cannot hold */
    ODBC_ASCII_ONLY,       /* text that the connection cannot carry */
    ODBC_POOLED,           /* a prepared statement is on another of a pooler's connections */
    ODBC_BINLOG_FORMAT,
    ODBC_BAD_TARGET,
    ODBC_BAD_FILE,
    ODBC_NO_MEMORY
} odbc_cause;

/*
 * Matches a diagnostic record in each field that is set. In a list, the first
 * entry that matches any record counts. A list ends with ODBC_OTHER.
 */
typedef struct odbc_fault {
    odbc_cause cause;
    const char *sqlstate; /* a prefix */
    int native;
    const char *text; /* a part of the message */
} odbc_fault;

typedef struct odbc_dialect {
    const sql_dialect *sql;
    const char *dbms_name; /* the start of SQL_DBMS_NAME */
    unsigned traits;       /* CPMQ_TRAIT_* */

    const odbc_fault *faults;
    /* Optional. Those of all dialects are tried, so each needs a text that only its own have. */
    const odbc_fault *login_faults;

    /* A part of SQL_DRIVER_NAME, or "" for any: such a driver gets SQL_C_CHAR, and leaves it be. */
    const char *narrow_driver;
    bool long_text_as_varchar; /* JSON is bound as SQL_WVARCHAR of size 0, never as a LONG type */
    bool bigint_as_text;       /* a 64-bit integer is bound as digits, for SQL_DECIMAL */
    bool query_timeout;        /* set SQL_ATTR_QUERY_TIMEOUT, a little above the statement limit */
    bool schema_is_catalog;    /* SQL_ATTR_CURRENT_CATALOG chooses the schema */
    bool schema_is_prefix;     /* each statement names the schema: see qualify.h */
    bool cursor_needs_transaction; /* see fetch_list in odbc.sql */
    bool savepoint_begins;         /* outside a transaction, a savepoint begins one */
} odbc_dialect;

extern const odbc_dialect cpmq_odbc_postgresql, cpmq_odbc_mariadb, cpmq_odbc_mysql,
    cpmq_odbc_sqlite, cpmq_odbc_sqlserver, cpmq_odbc_oracle;

#endif
