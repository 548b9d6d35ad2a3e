-- The statements of every backend, and the fragments that a dialect fills in.
--
-- A file is a series of blocks. Each begins with a header and runs to the next. generate.awk
-- turns them into C at build time. Other lines that begin with two dashes are dropped.
--
--   dialect: SYMBOL        Makes this file the sql_dialect cpmq_sql_SYMBOL, in the library of the
--                          directory that it stands in.
--   extends: PATH          Reads that file first. A later block replaces one of the same name.
--   option: NAME VALUE     Sets a field of the sql_dialect (dialect.h), as C.
--   parameter: TYPE NAME...   Fields of sql_args. The types are text, name, reason, int and bigint.
--   condition: NAME...     What {if} may test, besides parameters. See sql_conn.conditions.
--   fragment: NAME(A, B)   A piece of SQL, used as {NAME(x, y)}, in which {A} is x.
--   statement: NAME        STMT_NAME in C. With no text it is left out, and does nothing.
--   step: VERSION          One step of the migration to that version. Steps run in their order.
--
-- Words after the name:
--
--   required               Every dialect must replace the block.
--   max_rows=N             In place of the dialect's option.
--   once                   It is not prepared, and its integers are written out. So are all steps.
--   block                  The last semicolon belongs to it, as in PL/SQL.
--
-- In a statement or step, a line "-- next" starts a further SQL statement. So does "-- then", but
-- the rest runs only if the query above it gives a row. A printed script omits such a query.
--
-- In the text:
--
--   :service               A parameter. NULL text is SQL's NULL.
--   {if NAME} {else} {end} Tests a condition, or that a parameter is neither NULL nor 0.
--   {{                     A plain brace.
--
-- A call may carry a list of rows. A statement takes it in one of these ways, and a list longer
-- than max_rows is run in pieces, inside one transaction if it writes:
--
--   :row.guid              By itself: the statement runs once for each row.
--   {each ,} ... {end}     The text is repeated for each row, with the separator between. So that
--                          few texts are prepared, rows of NULLs pad the list to a power of two.
--   :json(guid)            One JSON array of values; with more fields, an array of arrays.
--   :array(guid)           One array, for a driver that can bind one.
--
-- A fragment named for a type, such as int_marker(m), json_marker(m) or name_array_marker(m), is
-- put around each marker of that type.
--
-- Every step runs in every set-up, which is how a missing table or index is repaired. So each must
-- be safe to repeat, the version row changes last, and a step that a later one undoes is deleted.
-- A step in which a query gives the text 'again' is run again after a pause.

-- parameter: text guid checkguid from state owner old_owner setting
-- parameter: name queue service
-- parameter: int id type limit attempts crashes suspicion snoozed duration_ms missed stopping
-- parameter: int leased
-- parameter: bigint delay_ms backdate_us first_us after_us from_us until_us left_ms
-- parameter: bigint old_expires_ms value time_ms completed retried dead

-- A row's reason may also be taken in parts of 500 characters. Those that it lacks are NULL.
-- parameter: reason reason reason_1 reason_2 reason_3 reason_4

-- These are meant for {if}.
-- parameter: int local_time exclusive bounded oldest undated no_wait due by_type listed if_unchanged

-- several   {each} has more than one row
-- bulk      the list has more than 16 rows
-- ascii_list   it has more than one, and their GUIDs are ASCII
-- hints     true, until the statement has failed for want of an index
-- borrowed  the connection is the host's
-- in_host   the call is inside the host's transaction
-- printed   the step is being printed for a person to run; no other condition then holds
-- condition: several bulk ascii_list hints borrowed in_host printed

------------------------------------------------------------------------------------------------
-- Fragments that every dialect supplies
------------------------------------------------------------------------------------------------

-- The database's clock, in whole milliseconds since 1970, UTC.
-- fragment: now_ms required

-- A value of `created` for now, in UTC and in the server's local time.
-- fragment: utc_now required
-- fragment: local_now required

-- That time, set back by :backdate_us.
-- fragment: backdated(time) required

-- From a value of `created` to microseconds since 1970, and back.
-- fragment: microseconds(time) required
-- fragment: from_microseconds(us) required

-- A name in a form that compares, groups and sorts as its bytes do.
-- fragment: exact(text) required

------------------------------------------------------------------------------------------------
-- Fragments that a dialect may replace
------------------------------------------------------------------------------------------------

-- fragment: same(a, b)
{exact({a})} = {exact({b})}

-- The same, where an index on `a` is to be used.
-- fragment: indexed_same(a, b)
{a} = {b} AND {same({a}, {b})}

-- Follows a table and its alias. `index` is the name of one of ours.
-- fragment: by(index)
-- fragment: by_key
-- fragment: by_held_object
{by(cpmq_holder)}
-- fragment: in_key_order
{by_key}

-- The same, for a table that is read whole.
-- fragment: whole

-- A text column of oscpmqueue, where it meets one of our own tables.
-- fragment: comparable(text)
{text}

-- The rows of a table that the list names: listed() in FROM, and is_listed() in WHERE.
-- fragment: listed(table)
{table}{by_key}
-- fragment: is_listed(guid)
{guid} IN ({each ,}:row.guid{end})

-- The same as listed(), in a statement that ends with {for_update}.
-- fragment: locked(table)
{listed({table})}

-- The start of a statement that changes the listed rows of a table, up to SET or WHERE.
-- fragment: update_listed(table)
UPDATE {table}
-- fragment: delete_listed(table)
DELETE FROM {table}

-- Between the SET and the WHERE of update_listed().
-- fragment: update_from(table)

-- A row limit is one of these two.
-- fragment: top
-- fragment: limit
LIMIT :limit

-- fragment: for_update
FOR UPDATE{if no_wait} SKIP LOCKED{end}

-- fragment: from_nothing

-- fragment: created_now
{backdated({if local_time}{local_now}{else}{utc_now}{end})}

-- fragment: is_free(service)
{service} IS NULL

-- fragment: same_object(a, b)
{a}.osid = {b}.osid AND {a}.ostype = {b}.ostype AND {indexed_same({a}.queuename, {b}.queuename)}

-- Whether a later statement could name the row.
-- fragment: has_usable_guid(t)
1 = 1

-- fragment: newest_first
ORDER BY created_us DESC, {exact(messageguid)} DESC

-- fragment: in_listed_queues(queue)
{if listed}{exact({queue})} IN ({each ,}{exact(:row.queue)}{end}){else}1 = 1{end}

-- fragment: in_queue(guid)
EXISTS (SELECT 1 FROM oscpmqueue k{by_key} WHERE k.messageguid = {comparable({guid})})

-- fragment: has_record(guid)
CASE WHEN EXISTS (SELECT 1 FROM cpmq_attempt r{by_key} WHERE r.messageguid = {comparable({guid})})
     THEN 1 ELSE 0 END

-- Joins to the queue's row q its record a.
-- fragment: with_record
LEFT JOIN cpmq_attempt a{by_key}
       ON a.messageguid = {comparable(q.messageguid)} AND a.state = 'queued'

-- fragment: only_copy
CASE WHEN EXISTS (SELECT 1 FROM oscpmqueue o{by(cpmq_object)}
                   WHERE {same_object(o, q)} AND o.messageguid <> q.messageguid)
     THEN 0 ELSE 1 END

-- A reason as it is stored, and as it is read.
-- fragment: stored_reason(reason)
{reason}
-- fragment: reason
a.reason

-- A name in a key of cpmq_lease, cpmq_setting or cpmq_activity, and back.
-- fragment: to_key(text)
{text}
-- fragment: from_key(key)
{key}

-- A message is read as a leading part of these columns, where a state of NULL is free or held:
--   guid, queue, id, type, created_us, service, checkguid, attempts, crashes, suspicion,
--   only_copy, state, snoozed, due_ms, reason

-- fragment: message(t)
{t}.messageguid, {t}.queuename, {t}.osid, {t}.ostype, {microseconds({t}.created)} AS created_us

-- fragment: reservation
{message(q)}, q.lock_service, q.checkguid, a.attempts, a.crashes, a.suspect

-- fragment: whole_row
{reservation}, 0 AS only_copy, a.state, a.snoozed, a.due_ms, {reason} AS reason

-- fragment: whole_record
{message(a)}, a.service, NULL AS checkguid, a.attempts, a.crashes, a.suspect,
0 AS only_copy, a.state, a.snoozed, a.due_ms, {reason} AS reason

-- Around and between the steps of a printed script.
-- fragment: script_start
-- fragment: script_end
-- fragment: after_step

------------------------------------------------------------------------------------------------
-- Joining a host's transaction
------------------------------------------------------------------------------------------------

-- Optional, for a single writer: takes the write lock, and changes nothing.
-- statement: take_write_lock

------------------------------------------------------------------------------------------------
-- Creating and picking up
------------------------------------------------------------------------------------------------

-- rows: guid, queue, id, type; :local_time, :backdate_us
-- statement: insert
INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created)
VALUES (:row.guid, :row.queue, :row.id, :row.type, {created_now});

-- The same, and :delay_ms
-- statement: insert_delayed
INSERT INTO cpmq_attempt (messageguid, queuename, osid, ostype, created,
                          state, attempts, crashes, suspect, snoozed, due_ms)
VALUES (:row.guid, :row.queue, :row.id, :row.type, {created_now},
        'waiting', 0, 0, 0, 1, {now_ms} + :delay_ms);

-- rows: queue, first_us, guid, after_us; :limit; :exclusive, :bounded, :oldest, :undated
-- Gives messages: see cpmq_search. With :bounded, a row of a range has
--   after_us < created AND (created < first_us OR created = first_us AND messageguid <= guid)
-- statement: candidates required

-- rows: guid, service; :checkguid; and :service, if all rows have the same
-- statement: lock
{update_listed(oscpmqueue)}
   SET lock_service = {if service}:service{else}
           CASE oscpmqueue.messageguid {each}WHEN :row.guid THEN :row.service{end} END{end},
       checkguid = :checkguid {update_from(oscpmqueue)}
 WHERE {is_listed(oscpmqueue.messageguid)} AND {is_free(lock_service)};

------------------------------------------------------------------------------------------------
-- Ending reservations
------------------------------------------------------------------------------------------------

-- Optional: removes held rows in one statement, with no transaction.
-- rows: guid, service, checkguid; and :service, :checkguid, if all rows agree in both
-- Gives guid, queue and has_record for each row that it deleted. It is used for these two cases only
-- if it tests them. With :no_wait it may fail at once where a row is locked. With :unfenced every
-- checkguid is NULL and matches any; otherwise none is.
-- parameter: int unfenced
-- statement: complete

-- Otherwise a transaction locks the rows, so that its writes need no further test.
-- rows: guid; :no_wait
-- statement: lock_reservations
SELECT q.messageguid, q.queuename, {has_record(q.messageguid)}, q.lock_service, q.checkguid
  FROM {locked(oscpmqueue q)}
 WHERE {is_listed(q.messageguid)}
{for_update};

-- rows: guid, service, attempts, crashes, suspicion, snoozed, delay_ms, reason; :state
-- statement: write_records
{delete_listed(cpmq_attempt)} WHERE {is_listed(cpmq_attempt.messageguid)};
-- next
INSERT INTO cpmq_attempt (messageguid, queuename, osid, ostype, created, service,
                          state, attempts, crashes, suspect, snoozed, due_ms, reason)
SELECT messageguid, queuename, osid, ostype, created, lock_service,
       :state, :row.attempts, :row.crashes, :row.suspicion, :row.snoozed,
       {now_ms} + :row.delay_ms, {stored_reason(:row.reason)}
  FROM oscpmqueue
 WHERE messageguid = :row.guid;

-- statement: remove
{delete_listed(oscpmqueue)} WHERE {is_listed(oscpmqueue.messageguid)};

-- statement: release
{update_listed(oscpmqueue)} SET lock_service = NULL, checkguid = NULL {update_from(oscpmqueue)}
 WHERE {is_listed(oscpmqueue.messageguid)};

------------------------------------------------------------------------------------------------
-- Selecting: see cpmq_selection
------------------------------------------------------------------------------------------------

-- statement: select_guids
SELECT {reservation}, {only_copy}
  FROM {listed(oscpmqueue q)} {with_record}
 WHERE {is_listed(q.messageguid)};

-- Optional: the same for :guid, past the snapshot of a host. If it finds nothing, the above runs.
-- statement: select_latest

-- statement: select_held
SELECT {reservation}
  FROM oscpmqueue q{by(cpmq_holder)} {with_record}
 WHERE q.lock_service IS NOT NULL{if service} AND {indexed_same(q.lock_service, :service)}{end};

-- fragment: join_in_order
CROSS JOIN

-- statement: select_duplicates
SELECT {top} {message(d)}
  FROM {listed(oscpmqueue q)} {join_in_order} oscpmqueue d{by(cpmq_object)}
 WHERE {is_listed(q.messageguid)} AND q.lock_service IS NOT NULL
   AND {same(q.checkguid, :checkguid)}
   AND {same_object(d, q)} AND {is_free(d.lock_service)} AND {has_usable_guid(d)}
{limit};

-- rows: id
-- statement: select_conflicts
SELECT {message(q)}, q.lock_service, q.checkguid
  FROM oscpmqueue q{by_held_object}
 WHERE q.osid IN ({each ,}:row.id{end}) AND q.lock_service IS NOT NULL
   AND (q.checkguid IS NULL OR NOT ({same(q.checkguid, :checkguid)}));

-- One statement, so that a message that moves between the tables is seen once.
-- statement: select_object
SELECT {whole_row} FROM oscpmqueue q{by(cpmq_object)} {with_record} WHERE q.osid = :id
UNION ALL
SELECT {whole_record} FROM cpmq_attempt a{by(cpmq_attempt_object)}
 WHERE a.osid = :id AND a.state <> 'queued';

-- statement: select_due
SELECT {top} {whole_record}
  FROM cpmq_attempt a{by(cpmq_due)}
 WHERE a.state = 'waiting' AND a.due_ms <= {now_ms}
 ORDER BY a.due_ms
{limit};

-- :from and :queue may be NULL.
-- statement: select_free_page
SELECT {top} {message(q)}
  FROM oscpmqueue q{in_key_order}
 WHERE {is_free(q.lock_service)} AND {has_usable_guid(q)}
       {if from}AND q.messageguid >= :from{end} {if queue}AND {same(q.queuename, :queue)}{end}
 ORDER BY q.messageguid
{limit};

-- The same, and :state
-- statement: select_record_page
SELECT {top} {whole_record}
  FROM cpmq_attempt a{by(cpmq_state)}
 WHERE a.state = :state
       {if from}AND a.messageguid >= :from{end} {if queue}AND {same(a.queuename, :queue)}{end}
 ORDER BY a.messageguid
{limit};

-- fragment: list_query
SELECT * FROM (
    SELECT {whole_row} FROM oscpmqueue q{whole} {with_record}
     WHERE {in_listed_queues(q.queuename)}
    UNION ALL
    SELECT {whole_record} FROM cpmq_attempt a{whole}
     WHERE a.state = 'waiting' AND {in_listed_queues(a.queuename)}
) m
{newest_first}

-- fragment: list_dead_query
SELECT * FROM (
    SELECT {whole_record} FROM cpmq_attempt a{whole}
     WHERE a.state = 'dead' AND {in_listed_queues(a.queuename)}
) m
{newest_first}

-- rows: queue, if :listed. The driver must not hold the whole result of these two.
-- statement: list
{list_query};

-- statement: list_dead
{list_dead_query};

-- :by_type, :from_us, :until_us. Gives queue, state, background, type, count, oldest_us, newest_us.
-- statement: count
SELECT {comparable(MIN(queuename))}, state, background, ostype, COUNT(*),
       {microseconds(MIN(created))}, {microseconds(MAX(created))}
  FROM (SELECT queuename, {if by_type}ostype{else}0 AS ostype{end}, created,
               CASE WHEN lock_service IS NULL THEN 'free' ELSE 'held' END AS state,
               CASE WHEN lock_service IS NULL AND created >= {from_microseconds(:from_us)}
                     AND created < {from_microseconds(:until_us)} THEN 1 ELSE 0 END AS background
          FROM oscpmqueue{whole}) q
 GROUP BY {exact(queuename)}, state, background, ostype
UNION ALL
SELECT MIN(queuename), state, 0, {if by_type}ostype{else}0{end}, COUNT(*), NULL, NULL
  FROM cpmq_attempt{whole}
 WHERE state IN ('waiting', 'dead')
 GROUP BY {exact(queuename)}, state{if by_type}, ostype{end};

-- statement: deadlines
SELECT {now_ms}, {microseconds({utc_now})}, {microseconds({local_now})},
       (SELECT MIN(due_ms) FROM cpmq_attempt{by(cpmq_due)} WHERE state = 'waiting'),
       (SELECT MIN(expires_ms) FROM cpmq_lease)
{from_nothing};

------------------------------------------------------------------------------------------------
-- Moving: see cpmq_move. All take rows of guid, and a DELETE must report its row count.
------------------------------------------------------------------------------------------------

-- statement: delete_free
{delete_listed(oscpmqueue)}
 WHERE {is_listed(oscpmqueue.messageguid)} AND {is_free(lock_service)};

-- fragment: has_state(state, wanted)
{state} = {wanted}

-- statement: delete_records
{delete_listed(cpmq_attempt)}
 WHERE {is_listed(cpmq_attempt.messageguid)} AND {has_state(state, :state)};

-- statement: delete_orphans
{delete_listed(cpmq_attempt)}
 WHERE {is_listed(cpmq_attempt.messageguid)} AND {has_state(state, 'queued')}
   AND NOT {in_queue(cpmq_attempt.messageguid)};

-- :state, :due, :no_wait. In a transaction, before the next two.
-- statement: lock_records
SELECT a.messageguid
  FROM {locked(cpmq_attempt a)}
 WHERE {is_listed(a.messageguid)} AND {has_state(a.state, :state)}
       {if due}AND a.due_ms <= {now_ms}{end}
{for_update};

-- statement: requeue
INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created)
SELECT a.messageguid, a.queuename, a.osid, a.ostype, a.created
  FROM {listed(cpmq_attempt a)}
 WHERE {is_listed(a.messageguid)} AND NOT {in_queue(a.messageguid)};

-- statement: mark_queued
{update_listed(cpmq_attempt)} SET state = 'queued', snoozed = 0 {update_from(cpmq_attempt)}
 WHERE {is_listed(cpmq_attempt.messageguid)};

------------------------------------------------------------------------------------------------
-- Leases, settings and activity
------------------------------------------------------------------------------------------------

-- statement: leases
SELECT {from_key(service)}, {from_key(owner)}, expires_ms, expires_ms - {now_ms},
       duration_ms, missed, stopping
  FROM cpmq_lease
{if service} WHERE service = {to_key(:service)}{end};

-- :service, :owner, :left_ms, :duration_ms, :missed, :stopping. It does nothing if there is one.
-- statement: insert_lease required

-- fragment: is_old_lease
service = {to_key(:service)} AND owner = {to_key(:old_owner)}
{if if_unchanged}AND expires_ms = :old_expires_ms{end}

-- statement: update_lease
UPDATE cpmq_lease
   SET owner = {to_key(:owner)}, expires_ms = {now_ms} + :left_ms,
       duration_ms = :duration_ms, missed = :missed, stopping = :stopping
 WHERE {is_old_lease};

-- statement: delete_lease
DELETE FROM cpmq_lease WHERE {is_old_lease};

-- statement: settings
SELECT {from_key(queuename)}, name, value FROM cpmq_setting;

-- :queue, :setting, :value. It inserts or updates.
-- statement: store_setting required

-- statement: delete_setting
DELETE FROM cpmq_setting WHERE queuename = {to_key(:queue)} AND name = :setting;

-- fragment: activity_columns
guid, queuename, service, leased, time_ms, completed, retried, dead

-- statement: activity
SELECT {activity_columns} FROM cpmq_activity{whole};

-- statement: insert_activity
INSERT INTO cpmq_activity ({activity_columns})
VALUES (:row.guid, :row.queue, :row.service, :row.leased, :row.time_ms,
        :row.completed, :row.retried, :row.dead);

-- :time_ms, :limit, :no_wait (always). In a transaction, before the next.
-- statement: lock_activity
SELECT {top} {activity_columns}
  FROM cpmq_activity
 WHERE time_ms < :time_ms
 ORDER BY time_ms
{limit} {for_update};

-- statement: delete_activity
DELETE FROM cpmq_activity WHERE guid IN ({each ,}:row.guid{end});

------------------------------------------------------------------------------------------------
-- The schema
------------------------------------------------------------------------------------------------

-- Gives the name of each of our tables that an unqualified name would find. It must not fail for
-- a missing one. Other names are ignored, and so is case.
-- statement: tables required

-- Optional, where oscpmqueue is not found: if another schema has one, gives the error's text.
-- statement: queue_elsewhere

-- Where oscpmqueue is found: fails for a missing column, or gives the text of another objection.
-- statement: check_queue
SELECT messageguid, queuename, osid, ostype, created, lock_service, checkguid
  FROM oscpmqueue WHERE 1 = 0;

-- statement: version
SELECT MAX(version) FROM cpmq_version;

-- From version 2 on.
-- statement: compatibility
SELECT MAX(version), MAX(compatible) FROM cpmq_version;

-- Optional: gives 1 if it has got the lock against other set-ups. It is repeated until it does.
-- statement: lock_migration
-- statement: unlock_migration

-- The last step of each dialect.
-- fragment: store_version
UPDATE cpmq_version SET version = 2, compatible = 2 WHERE version < 2

-- Optional: gives the name of each of our indexes that is missing.
-- statement: missing_indexes

-- Optional: gives check, problem and remedy for each other finding.
-- statement: findings
