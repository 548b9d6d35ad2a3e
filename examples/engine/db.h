/*
 * The engine's own database access, standing in for a real server's. Arguments
 * and columns are text. A failure ends the process, which rolls back.
 */
#ifndef DB_H
#define DB_H

#include "../common/url.h"

typedef struct db_conn db_conn;

enum { DB_MAX_COLUMNS = 4 };

/* Valid until the next call on its connection. No column may be NULL. */
typedef const char *const *db_row;

/* A connection starts with its driver. */
struct db_conn {
    const struct db_driver *driver;
    const char *row[DB_MAX_COLUMNS];
};

struct db_driver {
    const cpmq_backend *backend;
    db_conn *(*connect)(const char *target);
    void (*close)(db_conn *db);
    void (*begin)(db_conn *db);
    void (*commit)(db_conn *db);
    void (*start)(db_conn *db, const char *statement, const char *const *arguments);
    bool (*step)(db_conn *db); /* fills db->row, or ends the statement */
    cpmq_status (*borrow)(db_conn *db, cpmq **q);
};

extern const struct db_driver db_sqlite, db_postgres, db_odbc;

db_conn *db_connect(const database *where);

/* Write first in a transaction: through SQLite's ODBC driver it begins without the lock. */
void db_begin(db_conn *db);
void db_commit(db_conn *db);

/* Each takes a statement, then one string for each `?` in it. */
#define db_query(db, ...) db_start(db, (const char *const[]){__VA_ARGS__, NULL})
#define db_run(db, ...) (db_query(db, __VA_ARGS__), db_finish(db))
void db_start(db_conn *db, const char *const *statement_and_arguments);

/* Call db_next() until it returns NULL, or db_finish() after a row. */
db_row db_next(db_conn *db);
void db_finish(db_conn *db);

/* An integer as an argument; valid to the end of the enclosing block. */
#define db_int(number) db_format_int((char[DB_INT_SIZE]){0}, number)
enum { DB_INT_SIZE = 21 };
const char *db_format_int(char *buffer, int64_t number);

#endif
