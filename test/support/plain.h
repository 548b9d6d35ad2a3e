/* Plain SQL through the database's own driver, as another program or a host would use it. */
#ifndef PLAIN_H
#define PLAIN_H

#include "scope.h"

#include <cpmq.h>

typedef enum engine {
    ENGINE_NONE, /* a backend that plain SQL cannot reach */
    ENGINE_SQLITE,
    ENGINE_POSTGRES,
    ENGINE_MARIADB, /* or MySQL */
    ENGINE_OTHER
} engine;

typedef struct plain plain;

/* Connects to a URL, in autocommit mode, until the test ends or release_early(). */
plain *plain_open(const char *url) __attribute__((returns_nonnull));

engine plain_engine(const plain *db);

/* Three lines that name the database, the driver and the dialect, with their versions. */
const char *plain_versions(plain *db);

/* The sqlite3 *, PGconn * or SQLHDBC. */
void *plain_native(const plain *db);

/*
 * Each runs one statement, which is UTF-8. plain_text() returns its rows as
 * "1|a\n2|NULL". Only plain_try() may fail: it returns the error, or NULL.
 */
void plain_run(plain *db, const char *format, ...) PRINTF_LIKE(2);
char *plain_text(plain *db, const char *format, ...) PRINTF_LIKE(2);
int64_t plain_int(plain *db, const char *format, ...) PRINTF_LIKE(2);
const char *plain_try(plain *db, const char *format, ...) PRINTF_LIKE(2);

/* A transaction, in the way that is usual for the driver. */
void plain_begin(plain *db);
void plain_commit(plain *db);
void plain_rollback(plain *db);

/* Whether a session waits for a lock: in this database on PostgreSQL, anywhere on MariaDB. */
bool plain_someone_waits(plain *db);

/* A handle that borrows the connection, until the test ends or release_early(). */
cpmq *plain_borrow(plain *db, const cpmq_options *options);

#endif
