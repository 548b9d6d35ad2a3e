/* The transaction of a host whose connection is borrowed. */
#ifndef CPMQ_SQL_HOST_H
#define CPMQ_SQL_HOST_H

#include "driver.h"

/* For a driver's begin: takes a single writer's lock, and sets the savepoint. */
cpmq_status cpmq_sql_join_host(sql_conn *conn);

#endif
