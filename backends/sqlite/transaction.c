/* The write lock is taken at the start, because no transaction may wait for it after reading. */
#include "transaction.h"

#include "../sql/host.h"
#include "../sql/run.h"
#include "execute.h"

static cpmq_status run(cpmq_sqlite *c, sql_statement statement)
{
    return cpmq_sql_query(&c->sql, statement, NULL, NULL, NULL);
}

/* In WAL mode SQLite would go on committing to a file that nobody can open again. */
static cpmq_status check_file_is_in_place(cpmq_sqlite *c)
{
    int moved = 0;

    sqlite3_file_control(c->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (!moved)
        return CPMQ_OK;
    return cpmq_error_set(c->endpoint.error, CPMQ_ERR_DATABASE, NULL,
                          "%s: the file was deleted or moved while it was open",
                          sqlite3_db_filename(c->db, "main"));
}

/* Rolling back must work when memory has run out. */
static cpmq_status prepare_rollback(cpmq_sqlite *c, bool in_host)
{
    cpmq_status status = cpmq_sqlite_prepare(c, in_host ? STMT_ROLLBACK_SAVEPOINT : STMT_ROLLBACK);

    return status == CPMQ_OK && in_host ? cpmq_sqlite_prepare(c, STMT_RELEASE_SAVEPOINT) : status;
}

static cpmq_status begin_own(cpmq_sqlite *c)
{
    int limit_ms = c->backoff.limit_ms;

    if (c->sql.no_wait)
        c->backoff.limit_ms = 0;
    cpmq_sqlite_backoff_yield(&c->backoff);

    cpmq_status status = run(c, STMT_BEGIN);
    c->backoff.limit_ms = limit_ms;
    return status;
}

cpmq_status cpmq_sqlite_begin(sql_conn *conn)
{
    cpmq_sqlite *c = (cpmq_sqlite *)conn;
    /* Even with no BEGIN, a statement of the host's that is still writing is its transaction. */
    bool in_host =
        !sqlite3_get_autocommit(c->db) || sqlite3_txn_state(c->db, NULL) == SQLITE_TXN_WRITE;
    cpmq_status status = check_file_is_in_place(c);

    c->hosts_rowid = sqlite3_last_insert_rowid(c->db);
    if (status == CPMQ_OK)
        status = prepare_rollback(c, in_host);
    if (status != CPMQ_OK)
        return status;
    return in_host ? cpmq_sql_join_host(conn) : begin_own(c);
}

static cpmq_status roll_back(cpmq_sqlite *c)
{
    if (sqlite3_get_autocommit(c->db))
        return CPMQ_OK;
    if (!c->sql.in_host)
        return run(c, STMT_ROLLBACK);

    cpmq_status status = run(c, STMT_ROLLBACK_SAVEPOINT);
    return status == CPMQ_OK ? run(c, STMT_RELEASE_SAVEPOINT) : status;
}

cpmq_status cpmq_sqlite_end(sql_conn *conn, bool commit)
{
    cpmq_sqlite *c = (cpmq_sqlite *)conn;
    cpmq_status status =
        commit ? run(c, conn->in_host ? STMT_RELEASE_SAVEPOINT : STMT_COMMIT) : roll_back(c);

    sqlite3_set_last_insert_rowid(c->db, c->hosts_rowid);
    cpmq_sqlite_backoff_unlocked(&c->backoff);
    return status;
}
