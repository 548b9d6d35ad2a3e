/* MariaDB and MySQL. They share a range of error numbers, and have their own ranges above it. */
#include "../dialect.h"

static const odbc_fault faults[] = {
    {ODBC_CONTENTION, .native = 1020},      /* changed since the snapshot */
    {ODBC_CONTENTION, .native = 1205},      /* lock wait */
    {ODBC_CONTENTION, .native = 1213},      /* deadlock, or a conflict between Galera's nodes */
    {ODBC_CONTENTION, .native = 1969},      /* max_statement_time */
    {ODBC_CONTENTION, .native = 3024},      /* max_execution_time */
    {ODBC_CONNECTION_LOST, .native = 1047}, /* a Galera node that is not ready */
    {ODBC_CONNECTION_LOST, .native = 1053}, /* shutting down */
    {ODBC_CONNECTION_LOST, .native = 1317}, /* interrupted */
    {ODBC_CONNECTION_LOST, .native = 1927}, /* killed */
    {ODBC_CONNECTION_LOST, .native = 2006},
    {ODBC_CONNECTION_LOST, .native = 2013},
    {ODBC_CONNECTION_LOST, .native = 2026},                    /* TLS */
    {ODBC_CONNECTION_LOST, .native = 2056},                    /* the driver has reconnected */
    {ODBC_CONNECTION_LOST, .native = 4031, .text = "[MySQL]"}, /* idle for too long */
    {ODBC_READ_ONLY, .native = 1036},
    {ODBC_READ_ONLY, .native = 1290},
    {ODBC_READ_ONLY, .native = 1792},
    {ODBC_READ_ONLY, .native = 1836},
    {ODBC_DENIED, .native = 1044},
    {ODBC_DENIED, .native = 1142},
    {ODBC_DENIED, .native = 1143},
    {ODBC_DENIED, .native = 1227},
    {ODBC_NO_SCHEMA, .native = 1046},
    {ODBC_NO_SCHEMA, .native = 1049},
    {ODBC_NO_TABLE, .native = 1146},
    {ODBC_NO_COLUMN, .native = 1054},
    {ODBC_NO_COLUMN, .native = 1072},
    {ODBC_NO_INDEX, .native = 1175}, /* an unsafe update */
    {ODBC_NO_INDEX, .native = 1176},
    {ODBC_ALREADY_THERE, .native = 1050},
    {ODBC_ALREADY_THERE, .native = 1060},
    {ODBC_ALREADY_THERE, .native = 1061},
    {ODBC_ALREADY_THERE, .native = 1091},       /* already dropped */
    {ODBC_NO_TRANSACTION_OPEN, .native = 1305}, /* no such savepoint */
    {ODBC_UNSTORABLE, .native = 1267},          /* a name cannot take the column's collation */
    {ODBC_UNSTORABLE, .native = 1366},
    {ODBC_UNSTORABLE, .native = 1406},
    {ODBC_UNSTORABLE, .native = 3988},
    {ODBC_BINLOG_FORMAT, .native = 1665},
    {.cause = ODBC_OTHER},
};

/* MySQL's driver gives these HY000. */
static const odbc_fault login_faults[] = {
    {ODBC_DENIED, .native = 1044, .text = "[MySQL]"},
    {ODBC_DENIED, .native = 1045, .text = "[MySQL]"},
    {ODBC_DENIED, .native = 1049, .text = "[MySQL]"},
    {.cause = ODBC_OTHER},
};

const odbc_dialect cpmq_odbc_mariadb = {
    .sql = &cpmq_sql_odbc_mariadb,
    .dbms_name = "MariaDB",
    .traits = CPMQ_TRAIT_KEEPS_REMOVED_ROWS | CPMQ_TRAIT_OVERRUNS_RANGES,
    .faults = faults,
    .narrow_driver = "maodbc",
    .schema_is_catalog = true,
};

const odbc_dialect cpmq_odbc_mysql = {
    .sql = &cpmq_sql_odbc_mysql,
    .dbms_name = "MySQL",
    .traits = CPMQ_TRAIT_KEEPS_REMOVED_ROWS | CPMQ_TRAIT_OVERRUNS_RANGES,
    .faults = faults,
    .login_faults = login_faults,
    .schema_is_catalog = true,
};
