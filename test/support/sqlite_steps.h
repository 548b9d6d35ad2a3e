/* Counts SQLite's work. Its ODBC driver uses the same library, so this reaches that too. */
#ifndef SQLITE_STEPS_H
#define SQLITE_STEPS_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

static long steps;

static inline int count_step(void *unused)
{
    (void)unused;
    steps++;
    return 0;
}

static inline int count_steps_of(sqlite3 *db, char **error, const sqlite3_api_routines *api)
{
    (void)error, (void)api;
    sqlite3_progress_handler(db, 1, count_step, NULL);
    return SQLITE_OK;
}

/* Whether the connections that are opened from now on add to `steps`. */
static inline void count_steps_of_new_connections(bool count)
{
    if (count)
        sqlite3_auto_extension((void (*)(void))count_steps_of);
    else
        sqlite3_reset_auto_extension();
}

#endif
