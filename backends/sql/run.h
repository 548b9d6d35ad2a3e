/* Running a dialect's statements. `args` may be NULL, and so may a visitor. */
#ifndef CPMQ_SQL_RUN_H
#define CPMQ_SQL_RUN_H

#include "driver.h"

static inline bool cpmq_sql_has(const sql_conn *conn, sql_statement statement)
{
    return conn->dialect->statements[statement] != NULL;
}

/* Runs a statement as it is, in no transaction of its own. */
cpmq_status cpmq_sql_query(sql_conn *conn, sql_statement statement, const sql_args *args,
                           sql_row_fn visit, void *user);

/*
 * The same for a write, which takes effect wholly or not at all. Afterwards conn->changed is the
 * row count of the block's last SQL statement, over the whole list.
 */
cpmq_status cpmq_sql_change(sql_conn *conn, sql_statement statement, const sql_args *args,
                            sql_row_fn visit, void *user);

/* For a statement that gives one number. No row, or NULL, gives 0. */
cpmq_status cpmq_sql_ask(sql_conn *conn, sql_statement statement, const sql_args *args,
                         int64_t *answer);

cpmq_status cpmq_sql_run_step(sql_conn *conn, const sql_template *step, sql_row_fn visit,
                              void *user);

/*
 * For a driver's own paths: the first text of a statement, for all of args->rows at once. It is
 * kept with the connection. NULL if memory runs out. values.h gives the values for it.
 */
sql_text *cpmq_sql_text_for(sql_conn *conn, sql_statement statement, const sql_args *args,
                            bool hints);

/* Frees all that the layer keeps for a connection, which may go on being used. */
void cpmq_sql_release(sql_conn *conn);

cpmq_status cpmq_sql_no_memory(const sql_conn *conn);

#endif
