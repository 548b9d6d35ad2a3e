-- SQLite, for its own backend and for ODBC. The JSON that only ODBC uses needs version 3.38.
--
-- COLLATE BINARY keeps a comparison exact on an adopted table whose columns are NOCASE. A unary
-- plus keeps the planner from using an index for that term. INDEXED BY is there because a queue is
-- mostly empty and then flooded: after an ANALYZE at a quiet time, the planner prefers to scan.

-- extends: ../common.sql
-- option: name "sqlite"
-- option: ddl DDL_IN_TRANSACTION

-- fragment: now_ms
CAST(round((julianday('now') - 2440587.5) * 864e5) AS integer)

-- fragment: utc_now
strftime('%Y-%m-%d %H:%M:%f', 'now')

-- fragment: local_now
strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')

-- fragment: backdated(time)
(SELECT strftime('%Y-%m-%d %H:%M:%f', {time}, (:backdate_us / -1e6) || ' seconds'))

-- SQLite has no date type, so programs store ISO 8601 text, Julian days, or Unix time in seconds
-- or milliseconds, and the raw values do not sort together. Anything else gives NULL.
--
-- cpmq_pickup indexes this expression, and a query must repeat it to use that index. The fraction
-- of a second is kept from strftime(), whose rounding differs between SQLite versions.
-- fragment: microseconds(t)
CASE WHEN {t} GLOB '[0-9][0-9][0-9][0-9]-*' THEN
         strftime('%s', substr({t}, 1, 19) || ltrim(substr({t}, 20), '.0123456789'))
         * 1000000 + CAST(('0' || substr({t}, 20, 7)) * 1e6 + 0.5 AS integer)
     WHEN {t} + 0 BETWEEN 2e6 AND 3e6 THEN
         CAST(round(({t} - 2440587.5) * 864e5) AS integer) * 1000
     WHEN {t} + 0 BETWEEN 1e8 AND 1e11 THEN CAST({t} * 1e6 AS integer)
     WHEN {t} + 0 BETWEEN 1e11 AND 1e14 THEN CAST({t} * 1000 AS integer)
END

-- The driver may bind a 64-bit number as text.
-- fragment: bigint_marker(m)
(0 + {m})

-- fragment: exact(text)
{text} COLLATE BINARY

-- fragment: same(a, b)
+{a} = {b} COLLATE BINARY

-- fragment: indexed_same(a, b)
{a} = {b} COLLATE BINARY

-- fragment: by(index)
{if hints} INDEXED BY {index}{end}

-- fragment: is_listed(guid)
{guid} IN (SELECT value FROM json_each(:json(guid)))

-- fragment: is_free(service)
+{service} IS NULL

-- fragment: has_state(state, wanted)
+{state} = {wanted}

-- Text of at most 32 bytes with no NUL.
-- fragment: has_usable_guid(t)
printf('%.32s', {t}.messageguid) IS +{t}.messageguid COLLATE BINARY

-- fragment: with_record
LEFT JOIN cpmq_attempt a ON a.messageguid = q.messageguid AND +a.state = 'queued'

-- A transaction has the whole file.
-- fragment: for_update

------------------------------------------------------------------------------------------------
-- Messages
------------------------------------------------------------------------------------------------

-- statement: take_write_lock
DELETE FROM cpmq_version WHERE 0;

-- statement: insert
INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created)
SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, {created_now}
  FROM json_each(:json(guid, queue, id, type));

-- fragment: direction
{if oldest}ASC{else}DESC{end}

-- fragment: free_rows(condition)
SELECT {message(q)}
  FROM oscpmqueue q{by(cpmq_pickup)}
 WHERE queuename = :row.queue COLLATE BINARY AND lock_service IS NULL AND {condition}
{if exclusive}
   AND NOT EXISTS (SELECT 1 FROM oscpmqueue h{by(cpmq_holder)}
                    WHERE {same_object(h, q)} AND h.lock_service IS NOT NULL)
{end}
   AND {has_usable_guid(q)}

-- fragment: in_search_order
ORDER BY created_us {direction}, messageguid COLLATE BINARY {direction}

-- A range is read in two parts. A bulk create gives all its rows one time, and the index finds a
-- GUID among them only if that time is fixed and, or else SQLite sorts, left out of the order.
-- fragment: rows_of_first_time
{free_rows(created_us = :row.first_us AND messageguid <= :row.guid COLLATE BINARY
           AND :row.first_us > :row.after_us)}
ORDER BY messageguid COLLATE BINARY {direction}

-- fragment: other_rows
{if undated}
{free_rows(created_us IS NULL)} ORDER BY messageguid COLLATE BINARY DESC
{else}
{free_rows({if bounded}created_us < :row.first_us AND created_us > :row.after_us{else}true{end})}
{in_search_order}
{end}

-- fragment: range_limit
LIMIT :limit

-- Index probes for each range: `queuename IN (...)` would sort the backlog. A compound SELECT may
-- have 500 terms.
-- statement: candidates max_rows=128
{each UNION ALL}
{if bounded}SELECT * FROM ({rows_of_first_time} {range_limit}) UNION ALL{end}
SELECT * FROM ({other_rows} {range_limit})
{end}
{in_search_order} LIMIT :limit;

-- statement: lock
UPDATE oscpmqueue
   SET lock_service = {if service}:service{else}:row.service{end}, checkguid = :checkguid
 WHERE {if service}{is_listed(messageguid)}{else}messageguid = :row.guid{end}
   AND +lock_service IS NULL;

-- statement: write_records
INSERT OR REPLACE INTO cpmq_attempt (messageguid, queuename, osid, ostype, created, service,
                                     state, attempts, crashes, suspect, snoozed, due_ms, reason)
SELECT messageguid, queuename, osid, ostype, created, lock_service,
       :state, :row.attempts, :row.crashes, :row.suspicion, :row.snoozed,
       {now_ms} + :row.delay_ms, :row.reason
  FROM oscpmqueue
 WHERE messageguid = :row.guid;

-- statement: select_duplicates
SELECT {message(d)}
  FROM oscpmqueue q CROSS JOIN oscpmqueue d{by(cpmq_object)}
 WHERE {is_listed(q.messageguid)} AND +q.lock_service IS NOT NULL
   AND {same(q.checkguid, :checkguid)}
   AND {same_object(d, q)} AND +d.lock_service IS NULL AND {has_usable_guid(d)};

-- fragment: listed_ids
IN (SELECT value FROM json_each(:json(id)))

-- statement: select_conflicts
SELECT {message(q)}, lock_service, checkguid
  FROM oscpmqueue q{by(cpmq_holder)}
 WHERE osid {listed_ids} AND lock_service IS NOT NULL
   AND checkguid IS NOT :checkguid COLLATE BINARY;

-- statement: lock_records
SELECT messageguid FROM cpmq_attempt{by(sqlite_autoindex_cpmq_attempt_1)}
 WHERE {is_listed(messageguid)} AND state = :state{if due} AND due_ms <= {now_ms}{end};

-- The times of the free messages of the group g that lie in a part of cpmq_pickup.
-- fragment: free_in_group(range)
FROM oscpmqueue q{by(cpmq_pickup)}
WHERE q.queuename IS g.name COLLATE BINARY AND q.lock_service IS NULL
  AND {microseconds(q.created)} {range}

-- fragment: first_free(range, order)
(SELECT {microseconds(q.created)} {free_in_group({range})} ORDER BY 1 {order} LIMIT 1)

-- fragment: background
BETWEEN :from_us AND :until_us - 1

-- Working out `created` for every row would take most of the time, so the index is asked instead.
-- statement: count
{if by_type}
SELECT queuename COLLATE BINARY, 'free', coalesce(created_us {background}, 0), ostype, count(*),
       min(created_us), max(created_us)
  FROM (SELECT {message(q)} FROM oscpmqueue q WHERE +lock_service IS NULL LIMIT -1)
 GROUP BY 1, 3, 4
{else}
WITH g AS (
    SELECT name, free, (SELECT count(*) {free_in_group({background})}) AS background
      FROM (SELECT queuename COLLATE BINARY AS name, count(*) AS free
              FROM oscpmqueue WHERE lock_service IS NULL GROUP BY 1) g)
SELECT name, 'free', 0, 0, free - background,
       coalesce({first_free(< :from_us, ASC)}, {first_free(>= :until_us, ASC)}),
       coalesce({first_free(>= :until_us, DESC)}, {first_free(< :from_us, DESC)})
  FROM g
UNION ALL
SELECT name, 'free', 1, 0, background,
       {first_free({background}, ASC)}, {first_free({background}, DESC)}
  FROM g
{end}
UNION ALL
SELECT queuename COLLATE BINARY, 'held', 0, {if by_type}ostype{else}0{end}, count(*), NULL, NULL
  FROM oscpmqueue WHERE lock_service IS NOT NULL GROUP BY 1, 4
UNION ALL
SELECT queuename, state, 0, {if by_type}ostype{else}0{end}, count(*), NULL, NULL
  FROM cpmq_attempt WHERE +state <> 'queued' GROUP BY 1, 2, 4;

-- statement: deadlines
SELECT {now_ms}, {microseconds(utc)}, {microseconds(local)},
       (SELECT min(due_ms) FROM cpmq_attempt{by(cpmq_due)} WHERE state = 'waiting'),
       (SELECT min(expires_ms) FROM cpmq_lease)
  FROM (SELECT {utc_now} AS utc, {local_now} AS local LIMIT 1);

------------------------------------------------------------------------------------------------
-- Leases, settings and activity
------------------------------------------------------------------------------------------------

-- statement: insert_lease
INSERT OR IGNORE INTO cpmq_lease (service, owner, expires_ms, duration_ms, missed, stopping)
VALUES (:service, :owner, {now_ms} + :left_ms, :duration_ms, :missed, :stopping);

-- statement: store_setting
INSERT OR REPLACE INTO cpmq_setting (queuename, name, value) VALUES (:queue, :setting, :value);

-- statement: delete_activity
DELETE FROM cpmq_activity WHERE {is_listed(guid)};

------------------------------------------------------------------------------------------------
-- The schema
------------------------------------------------------------------------------------------------

-- statement: tables
SELECT name FROM sqlite_master
 WHERE type = 'table' AND (name LIKE 'cpmq%' OR name LIKE 'oscpmqueue');

-- statement: missing_indexes
SELECT column1
  FROM (VALUES ('cpmq_pickup'), ('cpmq_object'), ('cpmq_holder'), ('cpmq_due'), ('cpmq_state'),
               ('cpmq_attempt_object'), ('cpmq_activity_time'))
 WHERE column1 NOT IN (SELECT name FROM sqlite_master WHERE type = 'index');

-- statement: findings
SELECT 'missing-index', 'oscpmqueue has no key, so every pickup and dispatch reads all of it',
       'CREATE UNIQUE INDEX oscpmqueue_key ON oscpmqueue (messageguid)'
 WHERE NOT EXISTS (SELECT 1 FROM pragma_index_list('oscpmqueue') i, pragma_index_info(i.name) c
                    WHERE NOT i.partial AND c.seqno = 0 AND lower(c.name) = 'messageguid')
UNION ALL
SELECT 'bad-key', 'some rows are never picked up: their messageguid is NULL, not text or too long',
       'set it to hex(randomblob(16)) in those rows, and mend the program that wrote them'
 WHERE EXISTS (SELECT 1 FROM oscpmqueue q WHERE NOT ({has_usable_guid(q)}));

-- fragment: script_start
PRAGMA journal_mode = WAL;

BEGIN IMMEDIATE;

-- fragment: script_end
COMMIT;

-- fragment: add_column(table, column, definition)
SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM pragma_table_info('{table}') WHERE name = '{column}');
-- then
ALTER TABLE {table} ADD COLUMN {column} {definition};

-- step: 1
CREATE TABLE IF NOT EXISTS oscpmqueue (
    messageguid  nvarchar(32) PRIMARY KEY,
    queuename    nvarchar(128),
    osid         int,
    ostype       int,
    created      datetime,
    lock_service nvarchar(128),
    checkguid    nvarchar(32)
) WITHOUT ROWID;

-- `state` is queued, waiting or dead.
-- step: 1
CREATE TABLE IF NOT EXISTS cpmq_attempt (
    messageguid text PRIMARY KEY NOT NULL,
    queuename   text,
    osid        int,
    ostype      int,
    created     datetime,
    state       text NOT NULL,
    attempts    int NOT NULL,
    suspect     int NOT NULL,
    due_ms      bigint,
    service     text,
    reason      text
);

-- step: 1
CREATE TABLE IF NOT EXISTS cpmq_lease (
    service    text PRIMARY KEY,
    owner      text NOT NULL,
    expires_ms bigint NOT NULL
) WITHOUT ROWID;

-- step: 1
CREATE TABLE IF NOT EXISTS cpmq_version (version integer PRIMARY KEY);

-- step: 1
CREATE INDEX IF NOT EXISTS cpmq_pickup ON oscpmqueue (
queuename COLLATE BINARY,
{microseconds(created)},
messageguid COLLATE BINARY
) WHERE lock_service IS NULL;

-- step: 1
CREATE INDEX IF NOT EXISTS cpmq_object ON oscpmqueue (osid, ostype, queuename COLLATE BINARY);

-- Keyed by object, so that "is it held?" need not read the object's free duplicates.
-- step: 1
CREATE INDEX IF NOT EXISTS cpmq_holder ON oscpmqueue (osid, ostype, queuename COLLATE BINARY)
    WHERE lock_service IS NOT NULL;

-- step: 1
CREATE INDEX IF NOT EXISTS cpmq_due ON cpmq_attempt (due_ms) WHERE state = 'waiting';

-- step: 1
INSERT INTO cpmq_version (version) SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM cpmq_version);

-- step: 2
{add_column(cpmq_attempt, crashes, int NOT NULL DEFAULT 0)}

-- step: 2
{add_column(cpmq_attempt, snoozed, int NOT NULL DEFAULT 0)}

-- step: 2
CREATE INDEX IF NOT EXISTS cpmq_state ON cpmq_attempt (state, messageguid);

-- step: 2
CREATE INDEX IF NOT EXISTS cpmq_attempt_object ON cpmq_attempt (osid);

-- step: 2
{add_column(cpmq_lease, duration_ms, int NOT NULL DEFAULT 30000)}

-- step: 2
{add_column(cpmq_lease, missed, int NOT NULL DEFAULT 0)}

-- step: 2
{add_column(cpmq_lease, stopping, int NOT NULL DEFAULT 0)}

-- step: 2
CREATE TABLE IF NOT EXISTS cpmq_setting (
    queuename text NOT NULL,
    name      text NOT NULL,
    value     bigint NOT NULL,
    PRIMARY KEY (queuename, name)
) WITHOUT ROWID;

-- step: 2
CREATE TABLE IF NOT EXISTS cpmq_activity (
    guid      text PRIMARY KEY,
    queuename text NOT NULL,
    service   text,
    leased    int NOT NULL,
    time_ms   bigint NOT NULL,
    completed bigint NOT NULL,
    retried   bigint NOT NULL,
    dead      bigint NOT NULL
) WITHOUT ROWID;

-- step: 2
CREATE INDEX IF NOT EXISTS cpmq_activity_time ON cpmq_activity (time_ms);

-- step: 2
{add_column(cpmq_version, compatible, int)}

-- step: 2
{store_version};
