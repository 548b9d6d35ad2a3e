#include "transaction.h"

#include "../sql/host.h"
#include "../sql/run.h"

static cpmq_status run(odbc_conn *conn, sql_statement statement)
{
    return cpmq_sql_query(&conn->sql, statement, NULL, NULL, NULL);
}

static cpmq_status set_lock_wait(odbc_conn *conn, int wait_ms)
{
    return cpmq_sql_query(&conn->sql, STMT_SET_LOCK_WAIT, &(sql_args){.timeout_ms = wait_ms}, NULL,
                          NULL);
}

static cpmq_status begin_without_waiting(odbc_conn *conn)
{
    cpmq_status status = set_lock_wait(conn, 0);

    if (status == CPMQ_OK)
        status = run(conn, STMT_BEGIN);
    /* A connection that would never wait again is of no use. */
    if (set_lock_wait(conn, conn->sql.endpoint->options->statement_timeout_ms) != CPMQ_OK)
        return cpmq_odbc_fail(conn, ODBC_CONNECTION_LOST, "its time limit could not be restored");
    return status;
}

static cpmq_status begin_own(odbc_conn *conn)
{
    if (!cpmq_sql_has(&conn->sql, STMT_BEGIN))
        return cpmq_odbc_call(conn, cpmq_odbc_client_begin);
    return conn->sql.no_wait && !conn->sql.endpoint->borrowed ? begin_without_waiting(conn)
                                                              : run(conn, STMT_BEGIN);
}

/* On a server, only inside a transaction can a savepoint be set and returned to. */
static cpmq_status join_or_begin(odbc_conn *conn, bool autocommit)
{
    cpmq_status status = cpmq_sql_join_host(&conn->sql);

    if (status == CPMQ_OK && autocommit)
        status = run(conn, STMT_ROLLBACK_SAVEPOINT);
    conn->sql.in_host = status == CPMQ_OK;
    return status != CPMQ_OK && conn->cause == ODBC_NO_TRANSACTION_OPEN ? begin_own(conn) : status;
}

/*
 * On SQLite a savepoint would begin a transaction that lacks the write lock, and that stays open if
 * its commit fails. So we try to begin, which SQLite refuses inside a transaction.
 */
static cpmq_status begin_or_join(odbc_conn *conn)
{
    cpmq_status status = begin_own(conn);

    return status != CPMQ_OK && conn->cause == ODBC_TRANSACTION_OPEN
               ? cpmq_sql_join_host(&conn->sql)
               : status;
}

/* ODBC knows of a transaction only if autocommit is off, but the host may have begun one in SQL. */
static cpmq_status begin_borrowed(odbc_conn *conn)
{
    odbc_client *client = conn->client;
    SQLULEN autocommit = 0;

    if (!cpmq_odbc_client_check(
            client, SQL_HANDLE_DBC, client->handle,
            SQLGetConnectAttr(client->handle, SQL_ATTR_AUTOCOMMIT, &autocommit, 0, NULL)))
        return cpmq_odbc_report(conn);
    return autocommit && conn->dialect->savepoint_begins ? begin_or_join(conn)
                                                         : join_or_begin(conn, autocommit);
}

cpmq_status cpmq_odbc_begin(sql_conn *sql)
{
    odbc_conn *conn = (odbc_conn *)sql;

    return sql->endpoint->borrowed ? begin_borrowed(conn) : begin_own(conn);
}

static cpmq_status end_savepoint(odbc_conn *conn, bool commit)
{
    cpmq_status status = commit ? CPMQ_OK : run(conn, STMT_ROLLBACK_SAVEPOINT);

    return status == CPMQ_OK ? run(conn, STMT_RELEASE_SAVEPOINT) : status;
}

static cpmq_status end_own(odbc_conn *conn, bool commit)
{
    if (cpmq_sql_has(&conn->sql, STMT_BEGIN))
        return run(conn, commit ? STMT_COMMIT : STMT_ROLLBACK);
    if (conn->client)
        conn->client->commit = commit;
    return cpmq_odbc_call(conn, cpmq_odbc_client_end);
}

cpmq_status cpmq_odbc_end(sql_conn *sql, bool commit)
{
    odbc_conn *conn = (odbc_conn *)sql;
    cpmq_status status = sql->in_host ? end_savepoint(conn, commit) : end_own(conn, commit);

    /* The failure that led to a rollback may have ended the transaction already. */
    return status != CPMQ_OK && !commit && conn->cause == ODBC_NO_TRANSACTION_OPEN ? CPMQ_OK
                                                                                   : status;
}
