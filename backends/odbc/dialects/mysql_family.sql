-- What MariaDB and MySQL have in common.
--
-- An adopted table may have any character set, and a collation that ignores case, accents and
-- trailing spaces. So a name is compared twice: as the column does, for the index, and then as
-- bytes. GUIDs come as parameters or as ASCII, since nothing else takes on the column's collation.

-- extends: ../../sql/common.sql
-- extends: ../odbc.sql
-- option: ddl DDL_COMMITS

-- The collation that compares as bytes do.
-- fragment: binary_collation required

-- The name of the index on (lock_service, queuename, created, messageguid).
-- fragment: pickup_index required

-- Words that only MariaDB has. They make its printed script safe to repeat.
-- fragment: if_not_exists

-- fragment: microseconds(time)
TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {time})

-- fragment: from_microseconds(us)
(TIMESTAMP '1970-01-01 00:00:00.000000' + INTERVAL {us} MICROSECOND)

-- fragment: now_ms
({microseconds(UTC_TIMESTAMP(6))} DIV 1000)

-- A TIMESTAMP is always stored in UTC, and written in the session's time zone.
-- fragment: utc_now
{if timestamp}NOW(6){else}UTC_TIMESTAMP(6){end}

-- fragment: local_now
NOW(6)

-- fragment: backdated(time)
{time} - INTERVAL :backdate_us MICROSECOND

-- fragment: utf8(text)
CONVERT({text} USING utf8mb4)

-- fragment: exact(text)
CAST({utf8({text})} AS BINARY)

-- MySQL's driver sends long text as bytes.
-- fragment: json_marker(m)
{utf8({m})}

-- Else stale statistics, or a small table, make it scan, and wait for every locked row.
-- fragment: by(index)
{if hints} FORCE INDEX ({index}){end}
-- fragment: by_key
{by(PRIMARY)}

-- fragment: join_in_order
STRAIGHT_JOIN

-- fragment: json_guid(path)
listed_guid varchar(128) CHARACTER SET ascii PATH '{path}'

-- A list comes as JSON and is joined by the key. With IN, a DELETE scans a small table despite the
-- hint, and a driver keeps about 1 KB for each marker.
-- fragment: listed(table)
{if ascii_list}JSON_TABLE(:json(guid), '$[*]' COLUMNS ({json_guid($)})) j
    STRAIGHT_JOIN {end}{table}{by_key}

-- fragment: is_listed(guid)
{guid} {if ascii_list}= j.listed_guid{else}IN ({each ,}:row.guid{end}){end}

-- fragment: update_listed(table)
UPDATE {listed({table})}

-- fragment: delete_listed(table)
DELETE {table} FROM {listed({table})}

-- fragment: for_update_of(t)
{for_update}

-- fragment: has_usable_guid(t)
LENGTH({utf8({t}.messageguid)}) <= 32

-- Subqueries have a LIMIT where EXISTS would be turned into a scan of the whole table.
-- fragment: in_queue(guid)
((SELECT 1 FROM oscpmqueue k{by_key} WHERE k.messageguid = {guid} LIMIT 1) IS NOT NULL)

-- fragment: has_record(guid)
(SELECT 1 FROM cpmq_attempt r{by_key} WHERE r.messageguid = {guid} LIMIT 1)

-- STRCMP() spares the range analysis that a plain <> on the key would cost.
-- fragment: only_copy
(SELECT 1 FROM oscpmqueue o{by(cpmq_holder)}
  WHERE {same_object(o, q)} AND o.lock_service IS NULL
    AND STRCMP(o.messageguid, q.messageguid) <> 0
  LIMIT 1) IS NULL

-- Names are converted, since a UNION cannot mix just any two collations.
-- fragment: message(t)
{t}.messageguid, {utf8({t}.queuename)} AS queuename, {t}.osid, {t}.ostype,
{microseconds({t}.created)} AS created_us

-- fragment: reservation
{message(q)}, {utf8(q.lock_service)} AS service, q.checkguid, a.attempts, a.crashes, a.suspect

-- fragment: whole_record
{message(a)}, {utf8(a.service)} AS service, NULL AS checkguid, a.attempts, a.crashes, a.suspect,
0 AS only_copy, a.state, a.snoozed, a.due_ms, a.reason

------------------------------------------------------------------------------------------------
-- Connecting
------------------------------------------------------------------------------------------------

-- fragment: ours
table_schema = DATABASE() AND table_name

-- fragment: created_is_timestamp
EXISTS (SELECT 1 FROM information_schema.columns
         WHERE {ours} = 'oscpmqueue' AND column_name = 'created' AND data_type = 'timestamp')

-- fragment: lock_wait_s
IF(:timeout_s > 0, :timeout_s, 31536000)

-- fragment: further_settings

-- Galera certifies each write, so two nodes cannot both reserve a row. But a node's reads may lag,
-- and wsrep_sync_wait makes each statement see all that the cluster has committed.
-- statement: session once
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
-- next
SET SESSION sql_mode = 'STRICT_ALL_TABLES', sql_safe_updates = 0, completion_type = 0,
            character_set_client = utf8mb4, character_set_connection = utf8mb4,
            character_set_results = utf8mb4,
            innodb_lock_wait_timeout = {lock_wait_s}, lock_wait_timeout = {lock_wait_s}
            {further_settings};
-- next
SHOW VARIABLES LIKE 'wsrep_sync_wait';
-- then
SET SESSION wsrep_sync_wait = 7;

-- statement: use_schema once
SELECT CONCAT('the connection''s database is not ', :schema, ', and a borrowed one is not moved')
  FROM DUAL
 WHERE NOT ({utf8(DATABASE())} <=> {utf8(:schema)});

-- A TIMESTAMP is read in UTC, which has no hour that comes twice.
-- statement: examine once
SELECT @@character_set_client <> 'utf8mb4' OR @@character_set_connection <> 'utf8mb4',
       {created_is_timestamp};
-- next
{if borrowed}DO 0{else}SET time_zone = IF({created_is_timestamp}, '+00:00', @@time_zone){end};

-- InnoDB cannot log statements at READ COMMITTED, and ours would not replay the same anyway.
-- fragment: logs_statements
@@log_bin AND @@sql_log_bin AND @@binlog_format = 'STATEMENT'

-- fragment: binlog_problem
'the server has binlog_format = STATEMENT, with which it refuses the queue''s writes'

-- fragment: binlog_remedy
'set binlog_format to MIXED or ROW, with SET GLOBAL and in the server''s configuration'

-- statement: check_server once
SELECT CONCAT({binlog_problem}, ': ', {binlog_remedy}) FROM DUAL WHERE {logs_statements};

-- statement: begin once
START TRANSACTION;

------------------------------------------------------------------------------------------------
-- Creating and picking up
------------------------------------------------------------------------------------------------

-- fragment: new_rows
JSON_TABLE(:json(guid, queue, id, type), '$[*]' COLUMNS (
    guid  varchar(32)  CHARACTER SET utf8mb4 PATH '$[0]',
    queue varchar(128) CHARACTER SET utf8mb4 PATH '$[1]',
    id    int PATH '$[2]',
    type  int PATH '$[3]')) r

-- fragment: insert_new_rows
INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created)
SELECT r.guid, r.queue, r.id, r.type, {created_now}
  FROM {new_rows}

-- statement: insert
{insert_new_rows};

-- The rows pass through the queue, so that a name which an adopted table cannot hold fails now,
-- and not when it is due.
-- statement: insert_delayed
{insert_new_rows};
-- next
INSERT INTO cpmq_attempt (messageguid, queuename, osid, ostype, created,
                          state, attempts, crashes, suspect, snoozed, due_ms)
SELECT messageguid, queuename, osid, ostype, created, 'waiting', 0, 0, 0, 1, {now_ms} + :delay_ms
  FROM {listed(oscpmqueue)}
 WHERE {is_listed(messageguid)};
-- next
{delete_listed(oscpmqueue)} WHERE {is_listed(messageguid)};

-- fragment: direction
{if oldest}ASC{else}DESC{end}

-- Who holds the object of q. From its end, cpmq_holder has an id's held rows first, so the first
-- free row ends the search.
-- fragment: holder_of_object
(SELECT h.lock_service FROM oscpmqueue h{by(cpmq_holder)}
  WHERE h.osid = q.osid
    AND (h.lock_service IS NULL OR h.ostype = q.ostype AND {same(h.queuename, q.queuename)})
  ORDER BY h.osid DESC, h.lock_service DESC LIMIT 1)

-- One index range for each: `queuename IN (...)` would sort the backlog.
-- fragment: candidates(columns)
{each UNION ALL}
(SELECT {columns} FROM oscpmqueue q{by({pickup_index})}
  WHERE q.lock_service IS NULL AND {indexed_same(q.queuename, :row.queue)}
    AND {has_usable_guid(q)}
{if undated}
    AND q.created IS NULL
{end}{if bounded}
    AND q.created > {from_microseconds(:row.after_us)}
    AND (q.created < {from_microseconds(:row.first_us)}
         OR q.created = {from_microseconds(:row.first_us)} AND q.messageguid <= :row.guid)
{end}{if exclusive}
    AND {holder_of_object} IS NULL
{end}
  ORDER BY q.created {direction}, q.messageguid {direction} LIMIT {if quota}:quota{else}:limit{end})
{end}
{if several}ORDER BY created_us {direction}, {exact(messageguid)} {direction} LIMIT :limit{end}

-- The time to plan a UNION grows faster than its length, hence the short pieces.
-- statement: candidates max_rows=16
{candidates({message(q)})};

-- statement: lock
UPDATE {if ascii_list}JSON_TABLE(:json(guid, service), '$[*]' COLUMNS (
           {json_guid($[0])}, service varchar(128) CHARACTER SET utf8mb4 PATH '$[1]')) j
       STRAIGHT_JOIN {end}oscpmqueue q{by_key}
   SET q.lock_service = {if service}:service{else}{if ascii_list}j.service{else}
           CASE q.messageguid {each}WHEN :row.guid THEN :row.service{end} END{end}{end},
       q.checkguid = :checkguid
 WHERE {is_listed(q.messageguid)} AND q.lock_service IS NULL;

------------------------------------------------------------------------------------------------
-- Ending reservations
------------------------------------------------------------------------------------------------

-- statement: lock_reservations
SELECT q.messageguid, q.queuename, {has_record(q.messageguid)}, q.lock_service, q.checkguid
  FROM {listed(oscpmqueue q)}
 WHERE {is_listed(q.messageguid)}
{for_update_of(q)};

-- statement: write_records
REPLACE INTO cpmq_attempt (messageguid, queuename, osid, ostype, created, service, state,
                           attempts, crashes, suspect, snoozed, due_ms, reason)
SELECT q.messageguid, q.queuename, q.osid, q.ostype, q.created, q.lock_service, :state,
{if ascii_list}
       j.attempts, j.crashes, j.suspicion, j.snoozed, {now_ms} + j.delay_ms, j.reason
  FROM JSON_TABLE(:json(guid, attempts, crashes, suspicion, snoozed, delay_ms, reason),
           '$[*]' COLUMNS ({json_guid($[0])},
                           attempts  int PATH '$[1]',
                           crashes   int PATH '$[2]',
                           suspicion int PATH '$[3]',
                           snoozed   int PATH '$[4]',
                           delay_ms  bigint PATH '$[5]',
                           reason    varchar(2000) CHARACTER SET utf8mb4 PATH '$[6]')) j
       STRAIGHT_JOIN oscpmqueue q{by_key} ON q.messageguid = j.listed_guid
{else}
       :row.attempts, :row.crashes, :row.suspicion, :row.snoozed, {now_ms} + :row.delay_ms,
       {utf8(:row.reason)}
  FROM oscpmqueue q
 WHERE q.messageguid = :row.guid
{end};

------------------------------------------------------------------------------------------------
-- Selecting and moving
------------------------------------------------------------------------------------------------

-- fragment: from_record(column)
(SELECT {column} FROM cpmq_attempt a{by_key}
  WHERE a.messageguid = q.messageguid AND a.state = 'queued')

-- A join would lock the gap where the row has no record.
-- statement: select_latest
SELECT {message(q)}, q.lock_service, q.checkguid,
       {from_record(attempts)}, {from_record(crashes)}, {from_record(suspect)}
  FROM oscpmqueue q
 WHERE q.messageguid = :guid
   FOR UPDATE;

-- statement: select_held
SELECT {reservation}
  FROM oscpmqueue q{by({pickup_index})} {with_record}
 WHERE {if service}{indexed_same(q.lock_service, :service)}{else}q.lock_service IS NOT NULL{end};

-- statement: select_duplicates
SELECT {message(d)}
  FROM {listed(oscpmqueue q)} STRAIGHT_JOIN oscpmqueue d{by(cpmq_holder)}
 WHERE {is_listed(q.messageguid)} AND q.lock_service IS NOT NULL
   AND {same(q.checkguid, :checkguid)}
   AND {same_object(d, q)} AND d.lock_service IS NULL AND {has_usable_guid(d)}
 LIMIT :limit;

-- MariaDB would turn a list of 1,000 into a join, which reads each id's free rows too.
-- statement: select_conflicts max_rows=128
SELECT {message(q)}, q.lock_service, q.checkguid
  FROM oscpmqueue q{by(cpmq_holder)}
 WHERE q.osid IN ({each ,}:row.id{end}) AND q.lock_service IS NOT NULL
   AND NOT ({exact(q.checkguid)} <=> {exact(:checkguid)});

-- statement: select_object
SELECT {whole_row} FROM oscpmqueue q{by(cpmq_holder)} {with_record} WHERE q.osid = :id
UNION ALL
SELECT {whole_record} FROM cpmq_attempt a{by(cpmq_attempt_object)}
 WHERE a.osid = :id AND a.state <> 'queued';

-- statement: count
SELECT {utf8(MIN(queuename))}, IF(MIN(lock_service) IS NULL, 'free', 'held'),
       lock_service IS NULL AND created >= {from_microseconds(:from_us)}
                            AND created < {from_microseconds(:until_us)} AS background,
       {if by_type}ostype{else}0{end}, COUNT(*),
       {microseconds(MIN(created))}, {microseconds(MAX(created))}
  FROM oscpmqueue
 GROUP BY {exact(queuename)}, lock_service IS NULL, background{if by_type}, ostype{end}
UNION ALL
SELECT {utf8(queuename)}, state, 0, {if by_type}ostype{else}0{end}, COUNT(*), NULL, NULL
  FROM cpmq_attempt
 WHERE state IN ('waiting', 'dead')
 GROUP BY queuename, state{if by_type}, ostype{end};

-- statement: lock_records
SELECT a.messageguid
  FROM {listed(cpmq_attempt a)}
 WHERE {is_listed(a.messageguid)} AND a.state = :state {if due}AND a.due_ms <= {now_ms}{end}
{for_update_of(a)};

-- statement: requeue
INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created)
SELECT a.messageguid, a.queuename, a.osid, a.ostype, a.created
  FROM {listed(cpmq_attempt a)}
 WHERE {is_listed(a.messageguid)}
    ON DUPLICATE KEY UPDATE osid = oscpmqueue.osid;

------------------------------------------------------------------------------------------------
-- Lists. MariaDB's driver holds every result whole, so they are read in parts.
------------------------------------------------------------------------------------------------

-- fragment: record_state
{if state}'dead'{else}'waiting'{end}

-- statement: list_queues
SELECT DISTINCT queuename FROM oscpmqueue WHERE lock_service IS NULL AND queuename IS NOT NULL;

-- statement: list_bounds
SELECT CAST(created AS char), messageguid
  FROM (SELECT created, messageguid,
               ROW_NUMBER() OVER (ORDER BY created DESC, messageguid DESC) AS place
          FROM (SELECT created, messageguid FROM cpmq_attempt
                 WHERE state = {record_state} AND {in_listed_queues(queuename)}
{if state}{else}
                UNION ALL
                SELECT created, messageguid FROM oscpmqueue WHERE {in_listed_queues(queuename)}
{end}
               ) listed) placed
 WHERE place % :limit = 0
 ORDER BY place;

-- fragment: in_part(t)
1 = 1
{if start_guid}
AND ({if start_time}{t}.created < :start_time OR {t}.created IS NULL
                    OR {t}.created = :start_time AND {t}.messageguid < :start_guid
     {else}{t}.created IS NULL AND {t}.messageguid < :start_guid{end})
{end}{if end_guid}
AND ({if end_time}{t}.created > :end_time OR {t}.created = :end_time
     {else}{t}.created IS NOT NULL OR {t}.created IS NULL{end} AND {t}.messageguid >= :end_guid)
{end}

-- statement: list_part
SELECT * FROM (
    SELECT {whole_record} FROM cpmq_attempt a{by(cpmq_attempt_created)}
     WHERE a.state = {record_state} AND {in_listed_queues(a.queuename)} AND {in_part(a)}
{if state}{else}
    UNION ALL
    SELECT {whole_row} FROM oscpmqueue q{by({pickup_index})} {with_record}
     WHERE (q.lock_service IS NOT NULL OR q.lock_service IS NULL
            {if by_queue}AND (q.queuename IN ({each ,}:row.queue{end}) OR q.queuename IS NULL){end})
       AND {in_listed_queues(q.queuename)} AND {in_part(q)}
{end}
) m
{newest_first};

------------------------------------------------------------------------------------------------
-- Leases, settings and activity
------------------------------------------------------------------------------------------------

-- statement: insert_lease
INSERT INTO cpmq_lease (service, owner, expires_ms, duration_ms, missed, stopping)
VALUES (:service, :owner, {now_ms} + :left_ms, :duration_ms, :missed, :stopping)
    ON DUPLICATE KEY UPDATE owner = owner;

-- statement: store_setting
INSERT INTO cpmq_setting (queuename, name, value) VALUES (:queue, :setting, :value)
    ON DUPLICATE KEY UPDATE value = :value;

-- statement: insert_activity
INSERT INTO cpmq_activity ({activity_columns})
SELECT * FROM JSON_TABLE(:json(guid, queue, service, leased, time_ms, completed, retried, dead),
    '$[*]' COLUMNS (guid      varchar(32)  CHARACTER SET utf8mb4 PATH '$[0]',
                    queuename varchar(128) CHARACTER SET utf8mb4 PATH '$[1]',
                    service   varchar(128) CHARACTER SET utf8mb4 PATH '$[2]',
                    leased    int PATH '$[3]',
                    time_ms   bigint PATH '$[4]',
                    completed bigint PATH '$[5]',
                    retried   bigint PATH '$[6]',
                    dead      bigint PATH '$[7]')) r;

-- By key, since in a host's transaction a range would lock the gaps in which others insert.
-- statement: lock_activity
SELECT {activity_columns}
  FROM (SELECT guid AS old_guid FROM cpmq_activity
         WHERE time_ms < :time_ms ORDER BY time_ms LIMIT :limit) oldest
       STRAIGHT_JOIN cpmq_activity{by_key} ON guid = old_guid
   FOR UPDATE SKIP LOCKED;

-- statement: delete_activity
{delete_listed(cpmq_activity)} WHERE {is_listed(cpmq_activity.guid)};

------------------------------------------------------------------------------------------------
-- The schema
------------------------------------------------------------------------------------------------

-- statement: tables once
SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE();

-- statement: touch_tables once
SELECT 1 FROM oscpmqueue, cpmq_attempt, cpmq_lease, cpmq_setting, cpmq_activity, cpmq_version
 WHERE false;

-- A database is a schema here, so a connection that has one has chosen.
-- statement: queue_elsewhere once
SELECT CONCAT('the connection names no database: add Database=',
              COALESCE(MIN(table_schema), 'NAME'), ' to the connection string',
              IF(COUNT(*) > 0, ', which has an oscpmqueue', ''))
  FROM information_schema.tables
 WHERE DATABASE() IS NULL AND table_name = 'oscpmqueue'
HAVING DATABASE() IS NULL;

-- statement: check_queue once
SELECT CONCAT('oscpmqueue has the storage engine ', t.engine, ', which has no transactions: ',
              'run ALTER TABLE oscpmqueue ENGINE InnoDB')
  FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
 WHERE {ours} = 'oscpmqueue' AND e.transactions <> 'YES'
UNION ALL
SELECT CONCAT(messageguid, queuename, osid, ostype, created, lock_service, checkguid) IS NULL
  FROM oscpmqueue WHERE false;

-- fragment: has_index(table, index)
EXISTS (SELECT 1 FROM information_schema.statistics WHERE {ours} = {table} AND index_name = {index})

-- fragment: report_index(table, index)
SELECT '{index}' FROM information_schema.tables
 WHERE {ours} = '{table}' AND NOT {has_index('{table}', '{index}')}

-- statement: missing_indexes once
{report_index(oscpmqueue, {pickup_index})} UNION ALL
{report_index(oscpmqueue, cpmq_holder)} UNION ALL
{report_index(cpmq_attempt, cpmq_due)} UNION ALL
{report_index(cpmq_attempt, cpmq_state)} UNION ALL
{report_index(cpmq_attempt, cpmq_attempt_object)} UNION ALL
{report_index(cpmq_attempt, cpmq_attempt_created)} UNION ALL
{report_index(cpmq_activity, cpmq_activity_time)};

-- The catalogue does not show the rights that come through a role.
-- statement: right_probes once
SELECT REPLACE(REPLACE(probe, '$table', name), '$key', key_column),
       CONCAT('this user has no ', privilege, ' right on ', name),
       CONCAT('GRANT ', privilege, ' ON `', {utf8(DATABASE())}, '`.', name, ' TO ''',
              REPLACE({utf8(CURRENT_USER())}, '@', '''@'''), '''')
  FROM (SELECT 'oscpmqueue' AS name, 'messageguid' AS key_column
        UNION ALL SELECT 'cpmq_attempt', 'messageguid'
        UNION ALL SELECT 'cpmq_lease', 'service'
        UNION ALL SELECT 'cpmq_setting', 'name'
        UNION ALL SELECT 'cpmq_activity', 'guid'
        UNION ALL SELECT 'cpmq_version', 'version') tables
  JOIN (SELECT 'SELECT' AS privilege, 'SELECT * FROM $table WHERE false' AS probe
        UNION ALL SELECT 'INSERT', 'INSERT INTO $table ($key) SELECT '''' FROM DUAL WHERE false'
        UNION ALL SELECT 'UPDATE', 'UPDATE $table SET $key = '''' WHERE false LIMIT 1'
        UNION ALL SELECT 'DELETE', 'DELETE FROM $table WHERE false LIMIT 1') probes
    ON name <> 'cpmq_version' OR privilege = 'SELECT'
 ORDER BY name, privilege;

-- fragment: further_findings

-- statement: findings once
SELECT 'binlog-format', {binlog_problem}, {binlog_remedy} FROM DUAL WHERE {logs_statements}
{further_findings};

-- fragment: old_snapshot_harm
' keeps InnoDB from purging the rows that the queue has removed'

-- It needs the right PROCESS. The view gives its times in the server's time zone.
-- statement: privileged_findings once
SELECT 'old-snapshot',
       CONCAT('the transaction of connection ', trx_mysql_thread_id, {old_snapshot_harm}),
       CONCAT('end that transaction, if need be with KILL ', trx_mysql_thread_id)
  FROM information_schema.innodb_trx
 WHERE trx_isolation_level IN ('REPEATABLE READ', 'SERIALIZABLE')
   AND trx_mysql_thread_id NOT IN (0, CONNECTION_ID())
   AND trx_started < CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', 'SYSTEM') - INTERVAL 1 MINUTE;

-- Set-up takes no lock, for Galera has none that spans its nodes. Instead every step may run twice,
-- even at once. A step looks before it alters, since even an ALTER that does nothing would wait for
-- each open transaction, and hold up all others meanwhile.

-- fragment: innodb
ENGINE InnoDB CHARACTER SET utf8mb4 COLLATE {binary_collation}

-- fragment: add_index(table, index, columns)
SELECT 1 FROM DUAL WHERE NOT {has_index('{table}', '{index}')};
-- then
CREATE INDEX{if_not_exists} {index} ON {table} {columns};

-- fragment: add_column(table, column, definition)
SELECT 1 FROM DUAL WHERE NOT EXISTS (
    SELECT 1 FROM information_schema.columns WHERE {ours} = '{table}' AND column_name = '{column}');
-- then
ALTER TABLE {table} ADD COLUMN{if_not_exists} {column} {definition};

-- fragment: drop_if_exists(table, index) required

-- fragment: drop_index(table, index)
SELECT 1 FROM DUAL WHERE {has_index('{table}', '{index}')};
-- then
{drop_if_exists({table}, {index})}

-- The last step of both dialects. It comes out the same however many set-ups run it at once.
-- fragment: store_version
INSERT IGNORE INTO cpmq_version (version, compatible) VALUES (2, 2);
-- next
DELETE FROM cpmq_version WHERE version < 2;

-- step: 1
CREATE TABLE IF NOT EXISTS oscpmqueue (
    messageguid  varchar(32) PRIMARY KEY,
    queuename    varchar(128),
    osid         int,
    ostype       int,
    created      datetime(6),
    lock_service varchar(128),
    checkguid    varchar(32)
) {innodb};

-- step: 1
CREATE TABLE IF NOT EXISTS cpmq_attempt (
    queuename varchar(128),
    osid      bigint,
    ostype    bigint,
    created   datetime(6),
    state     varchar(7),
    attempts  int,
    suspect   int,
    due_ms    bigint,
    service   varchar(128),
    reason    varchar(2000),
    PRIMARY KEY (messageguid)
) {innodb}
/* The key takes the queue's own type, so that either table's index serves a join. */
SELECT messageguid FROM oscpmqueue WHERE false;

-- step: 1
CREATE TABLE IF NOT EXISTS cpmq_lease (
    service    varchar(128) PRIMARY KEY,
    owner      varchar(128) NOT NULL,
    expires_ms bigint NOT NULL
) {innodb};

-- step: 1
CREATE TABLE IF NOT EXISTS cpmq_version (version int PRIMARY KEY) ENGINE InnoDB;

-- step: 1
{add_index(cpmq_attempt, cpmq_due, (state, due_ms))}

-- It keeps an object's held rows apart from its free ones, which version 1's cpmq_object did not.
-- step: 2
{add_index(oscpmqueue, cpmq_holder, (osid, lock_service, ostype, queuename))}

-- step: 2
{drop_index(oscpmqueue, cpmq_object)}

-- step: 2
{add_column(cpmq_attempt, crashes, int NOT NULL DEFAULT 0)}

-- step: 2
{add_column(cpmq_attempt, snoozed, int NOT NULL DEFAULT 0)}

-- step: 2
{add_index(cpmq_attempt, cpmq_state, (state, messageguid))}

-- step: 2
{add_index(cpmq_attempt, cpmq_attempt_object, (osid))}

-- step: 2
{add_index(cpmq_attempt, cpmq_attempt_created, (state, created, messageguid))}

-- step: 2
{add_column(cpmq_lease, duration_ms, int NOT NULL DEFAULT 30000)}

-- step: 2
{add_column(cpmq_lease, missed, int NOT NULL DEFAULT 0)}

-- step: 2
{add_column(cpmq_lease, stopping, int NOT NULL DEFAULT 0)}

-- step: 2
CREATE TABLE IF NOT EXISTS cpmq_setting (
    queuename varchar(128) NOT NULL,
    name      varchar(32) NOT NULL,
    value     bigint NOT NULL,
    PRIMARY KEY (queuename, name)
) {innodb};

-- step: 2
CREATE TABLE IF NOT EXISTS cpmq_activity (
    guid      varchar(32) PRIMARY KEY,
    queuename varchar(128) NOT NULL,
    service   varchar(128),
    leased    int NOT NULL,
    time_ms   bigint NOT NULL,
    completed bigint NOT NULL,
    retried   bigint NOT NULL,
    dead      bigint NOT NULL
) {innodb};

-- step: 2
{add_index(cpmq_activity, cpmq_activity_time, (time_ms))}

-- step: 2
{add_column(cpmq_version, compatible, int)}
