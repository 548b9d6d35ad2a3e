/* The storage slots of cpmq_backend, for any connection that starts with a sql_conn. */
#ifndef CPMQ_SQL_SLOTS_H
#define CPMQ_SQL_SLOTS_H

#include "transaction.h"

/* write.c */
cpmq_status cpmq_sql_insert(cpmq_conn *opaque, const cpmq_insertion *insertion);
cpmq_status cpmq_sql_lock(cpmq_conn *conn, const char *checkguid, const cpmq_lock *locks,
                          size_t count);
cpmq_status cpmq_sql_settle(cpmq_conn *conn, const cpmq_settlement *settlement);
cpmq_status cpmq_sql_move(cpmq_conn *opaque, cpmq_move move, const char *const *guids, size_t count,
                          uint64_t *moved);

/* read.c */
cpmq_status cpmq_sql_candidates(cpmq_conn *conn, const cpmq_search *search, const cpmq_sink *sink);
cpmq_status cpmq_sql_select(cpmq_conn *opaque, const cpmq_filter *filter, const cpmq_sink *sink);
cpmq_status cpmq_sql_count(cpmq_conn *conn, const cpmq_count_query *query, cpmq_count_fn visit,
                           void *user);
cpmq_status cpmq_sql_deadlines(cpmq_conn *conn, cpmq_deadlines *deadlines);

/* small_tables.c */
cpmq_status cpmq_sql_leases(cpmq_conn *conn, const char *service, cpmq_lease_fn visit, void *user);
cpmq_status cpmq_sql_swap_lease(cpmq_conn *conn, const cpmq_lease_swap *swap);
cpmq_status cpmq_sql_settings(cpmq_conn *conn, const cpmq_stored_setting *changes, size_t count,
                              cpmq_stored_setting_fn visit, void *user);
cpmq_status cpmq_sql_activity(cpmq_conn *opaque, const cpmq_activity_request *request);

/* schema.c */
cpmq_status cpmq_sql_version(cpmq_conn *opaque, cpmq_schema *schema);
cpmq_status cpmq_sql_migrate(cpmq_conn *opaque);
cpmq_status cpmq_sql_inspect(cpmq_conn *conn, cpmq_finding_fn visit, void *user);

/* For schema_sql(). NULL unless `name` is NULL or the dialect's, and the version is an older one.
 */
const char *cpmq_sql_script(const sql_dialect *dialect, const char *name, int from_version);

/* ---- Parts, for a backend's own paths ---- */

enum { TABLE_COUNT = 6 };
extern const char *const cpmq_sql_tables[TABLE_COUNT];

/* Runs a query whose row, if it gives one, says why the tables cannot be used. */
cpmq_status cpmq_sql_check(sql_conn *conn, sql_statement statement, const sql_args *args);

/* The arguments of STMT_INSERT and of STMT_CANDIDATES. */
sql_args cpmq_sql_insertion_args(const cpmq_insertion *insertion);
sql_args cpmq_sql_search_args(const cpmq_search *search);

/* Sets the arguments for a settlement. True if STMT_COMPLETE can do all of it. */
bool cpmq_sql_settlement_args(const sql_conn *conn, const cpmq_settlement *settlement,
                              sql_args *args);

/* A sql_row_fn that passes a row of STMT_COMPLETE to the cpmq_settlement. */
bool cpmq_sql_report_settled(void *settlement, sql_column *columns);

/* The columns of a message. */
enum {
    COLUMN_GUID,
    COLUMN_QUEUE,
    COLUMN_ID,
    COLUMN_TYPE,
    COLUMN_CREATED_US,
    COLUMN_SERVICE,
    COLUMN_CHECKGUID,
    COLUMN_ATTEMPTS,
    COLUMN_CRASHES,
    COLUMN_SUSPICION,
    COLUMN_ONLY_COPY,
    COLUMN_STATE,
    COLUMN_SNOOZED,
    COLUMN_DUE_MS,
    COLUMN_REASON
};

/* A sql_row_fn that passes a message to the cpmq_sink in `sink`. */
bool cpmq_sql_send(void *sink, sql_column *columns);

/* The same where the columns may go on to the reason, which a dialect may send as hex. */
bool cpmq_sql_send_with_reason(const sql_conn *conn, const cpmq_sink *sink, sql_column *columns);

#endif
