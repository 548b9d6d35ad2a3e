-- SQLite without ODBC. A call costs no round trip, so each statement runs once for each row.

-- dialect: native_sqlite
-- extends: ../sql/dialects/sqlite.sql

-- parameter: text created

-- fragment: bigint_marker(m)
{m}

-- fragment: is_listed(guid)
{guid} = :row.guid

-- fragment: listed_ids
= :row.id

-- statement: insert
INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created)
VALUES (:row.guid, :row.queue, :row.id, :row.type, :created);

-- fragment: created_now
:created

-- The rows of one range, in order. There is no LIMIT: the caller stops stepping.
-- statement: candidates
{other_rows};

-- statement: bounded_candidates
{if oldest}{other_rows}{else}{rows_of_first_time}{end};
-- next
{if oldest}{rows_of_first_time}{else}{other_rows}{end};

-- statement: begin
BEGIN IMMEDIATE;
-- statement: commit
COMMIT;
-- statement: rollback
ROLLBACK;

-- statement: savepoint
SAVEPOINT cpmq;
-- statement: release_savepoint
RELEASE cpmq;
-- statement: rollback_savepoint
ROLLBACK TO cpmq;

-- A commit is on the disk before it returns, and the log shrinks again after a bulk create.
-- statement: configure once
PRAGMA synchronous = FULL;
-- next
PRAGMA fullfsync = ON;
-- next
PRAGMA journal_size_limit = 16777216;

-- statement: is_wal once
SELECT journal_mode = 'wal' FROM pragma_journal_mode;

-- statement: use_wal once
PRAGMA journal_mode = WAL;

-- statement: data_version
PRAGMA data_version;

-- What a waiter goes by: whether any message is free, and a text that changes with the next
-- message to fall due and with the settings.
-- statement: waiters_view
SELECT EXISTS (SELECT 1 FROM oscpmqueue{by(cpmq_pickup)} WHERE lock_service IS NULL),
       printf('%d,%s',
              (SELECT min(due_ms) FROM cpmq_attempt{by(cpmq_due)} WHERE state = 'waiting'),
              (SELECT group_concat(queuename || ',' || name || ',' || value) FROM cpmq_setting));
