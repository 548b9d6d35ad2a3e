#include "host.h"

#include "run.h"

cpmq_status cpmq_sql_join_host(sql_conn *conn)
{
    cpmq_status status = cpmq_sql_query(conn, STMT_TAKE_WRITE_LOCK, NULL, NULL, NULL);

    /* Set-up finds no table to lock. */
    if (status == CPMQ_OK || conn->cause == CAUSE_NO_TABLE)
        status = cpmq_sql_query(conn, STMT_SAVEPOINT, NULL, NULL, NULL);
    conn->in_host = status == CPMQ_OK;
    return status;
}
