/* PostgreSQL 13 and later. */
#include "../dialect.h"

static const odbc_fault faults[] = {
    {ODBC_CONTENTION, .sqlstate = "40P01"},
    {ODBC_CONTENTION, .sqlstate = "55P03"},
    {ODBC_CONTENTION, .sqlstate = "57014"},
    {ODBC_CONNECTION_LOST, .sqlstate = "57P"},
    {ODBC_CONNECTION_LOST, .sqlstate = "25P03"},
    {ODBC_READ_ONLY, .sqlstate = "25006"},
    {ODBC_DENIED, .sqlstate = "42501"},
    {ODBC_NO_SCHEMA, .sqlstate = "3F000"},
    {ODBC_NO_TABLE, .sqlstate = "42P01"},
    {ODBC_NO_TABLE, .sqlstate = "42704", .text = "oscpmqueue"}, /* its row type */
    {ODBC_NO_COLUMN, .sqlstate = "42703"},
    {ODBC_NO_TRANSACTION_OPEN, .sqlstate = "25P01"},
    {ODBC_UNSTORABLE, .sqlstate = "22P05"},
    {ODBC_ASCII_ONLY, .text = "to the current locale"},
    {ODBC_POOLED, .sqlstate = "26000"},
    {ODBC_POOLED, .sqlstate = "42P05"},
    {.cause = ODBC_OTHER},
};

/* The driver gives every failed login the same SQLSTATE. */
static const odbc_fault login_faults[] = {
    {ODBC_CONNECTION_LOST, .text = "is not currently accepting connections"},
    {ODBC_DENIED, .text = "FATAL:  database \""},
    {ODBC_DENIED, .text = "FATAL:  role \""},
    {ODBC_DENIED, .text = "FATAL:  permission denied for database"},
    {ODBC_DENIED, .text = "FATAL:  no such database"},
    {ODBC_DENIED, .text = "FATAL:  no such user"},
    {ODBC_DENIED, .text = "pg_hba.conf"},
    {.cause = ODBC_OTHER},
};

const odbc_dialect cpmq_odbc_postgresql = {
    .sql = &cpmq_sql_odbc_postgresql,
    .dbms_name = "PostgreSQL",
    .traits = CPMQ_TRAIT_KEEPS_REMOVED_ROWS,
    .faults = faults,
    .login_faults = login_faults,
    .narrow_driver = "psqlodbca",
    .cursor_needs_transaction = true,
};
