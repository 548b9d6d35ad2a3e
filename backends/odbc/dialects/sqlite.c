#include "../dialect.h"

/* The driver gives every failure HY000, with SQLite's result code. */
static const odbc_fault faults[] = {
    {ODBC_CONTENTION, .native = 5},
    {ODBC_CONTENTION, .native = 6},
    {ODBC_NO_MEMORY, .native = 7},
    {ODBC_CONTENTION, .native = 15},
    {ODBC_BAD_FILE, .native = 14},
    {ODBC_BAD_FILE, .native = 26},
    {ODBC_NO_TABLE, .text = "no such table"},
    {ODBC_NO_COLUMN, .text = "no such column"},
    {ODBC_NO_INDEX, .text = "no such index"},
    {ODBC_NO_TRANSACTION_OPEN, .text = "no transaction is active"},
    {ODBC_NO_TRANSACTION_OPEN, .text = "no such savepoint"},
    {ODBC_TRANSACTION_OPEN, .text = "within a transaction"},
    {.cause = ODBC_OTHER},
};

static const odbc_fault login_faults[] = {
    {ODBC_CONTENTION, .native = 5, .text = "[SQLite]"},
    {ODBC_BAD_FILE, .text = "[SQLite]"},
    {.cause = ODBC_OTHER},
};

const odbc_dialect cpmq_odbc_sqlite = {
    .sql = &cpmq_sql_odbc_sqlite,
    .dbms_name = "SQLite",
    .traits = CPMQ_TRAIT_SINGLE_WRITER,
    .faults = faults,
    .login_faults = login_faults,
    .narrow_driver = "",
    .savepoint_begins = true,
};
