-- PostgreSQL 13 and later, for libpq and for ODBC.
--
-- A plan is made once, often while the queue is empty, and must still be right after a flood. So
-- each statement leaves the planner one way through: the session forbids scans and sorts, a join
-- is a lateral subquery that OFFSET 0 keeps apart, and a condition that is not meant for an index
-- is spelled so that no index can serve it.

-- extends: postgresql_schema.sql
-- option: name "postgresql"
-- option: ddl DDL_STEP_BY_STEP
-- option: hex_reasons true

-- An index-only scan is the slower over removed rows. A cost that includes a forbidden step would
-- set off JIT compilation.
-- fragment: planner_switches
unnest(ARRAY['enable_seqscan', 'enable_bitmapscan', 'enable_indexonlyscan', 'enable_sort',
             'enable_incremental_sort', 'jit'])

-- The names and values for a session of our own.
-- fragment: session_settings
SELECT {planner_switches}, 'off'
UNION ALL
VALUES ('plan_cache_mode', 'force_generic_plan'), ('default_transaction_isolation', 'read committed')

------------------------------------------------------------------------------------------------
-- Parameters and lists
------------------------------------------------------------------------------------------------

-- fragment: text_marker(m)
{m}::text
-- fragment: name_marker(m)
{m}::text
-- fragment: bigint_marker(m)
{m}::bigint

-- One field of every row of the list, as an array.
-- fragment: texts(field)
ARRAY(SELECT json_array_elements_text(:json({field})::text::json))
-- fragment: numbers(field)
{texts({field})}::bigint[]

-- fragment: is_listed(guid)
{guid} = ANY ({texts(guid)})

-- fragment: in_listed_queues(queue)
{if listed}{exact({queue})} = ANY ({texts(queue)}){else}true{end}

-- A reason is stored as UTF-8 bytes, so that a database of any encoding can keep it.
-- fragment: reason
encode(a.reason, 'hex')

------------------------------------------------------------------------------------------------
-- Times
------------------------------------------------------------------------------------------------

-- fragment: now_ms
floor(date_part('epoch', statement_timestamp()) * 1000)::bigint

-- Gives a literal or a parameter the type of `created`, which is timestamptz in some adopted tables.
-- fragment: as_created(value)
coalesce((NULL::oscpmqueue).created, {value})

-- The time now, moved by some seconds, as a value of `created`.
-- fragment: now_plus(seconds)
({as_created('epoch')} + make_interval(secs => date_part('epoch', statement_timestamp()) + {seconds}))

-- A timestamptz is the same instant in every zone.
-- fragment: local_offset
CASE WHEN pg_typeof((NULL::oscpmqueue).created) = 'timestamptz'::regtype THEN 0
     ELSE date_part('timezone', statement_timestamp()) END

-- fragment: utc_now
{now_plus(0)}
-- fragment: local_now
{now_plus({local_offset})}
-- fragment: created_now
{now_plus({if local_time}{local_offset}{else}0{end} - :backdate_us / 1e6::float8)}

-- Infinity has no bigint.
-- fragment: microseconds(time)
CASE WHEN {time} IS NOT NULL
     THEN (greatest(least(extract(epoch FROM {time}), 9e12), -9e12) * 1000000)::bigint END

-- In two parts, since an interval's factor is a float.
-- fragment: from_microseconds(us)
({as_created('epoch')} + {us} / 1000000 * interval '1 s' + {us} % 1000000 * interval '1 us')

------------------------------------------------------------------------------------------------
-- Conditions
------------------------------------------------------------------------------------------------

-- fragment: exact(text)
{text} COLLATE "C"

-- No index can serve this.
-- fragment: same(a, b)
({exact({a})} IS NOT DISTINCT FROM {b})

-- fragment: has_state(state, wanted)
{same({state}, {wanted})}

-- This spelling fits the predicate of cpmq_object, and no key of any index.
-- fragment: is_free(service)
({service} IS NULL) IS TRUE

-- And this one that of cpmq_holder. IS NOT NULL could read all of another program's index.
-- fragment: is_held(service)
octet_length({service}) >= 0

-- fragment: same_object(a, b)
{a}.osid = {b}.osid AND ({a}.ostype = {b}.ostype) IS TRUE AND {same({a}.queuename, {b}.queuename)}

-- Many rows share a queue or a type, so a search must not stray into another program's index on
-- those. It goes by their hash.
-- fragment: kind_hash(queue, type)
hashtextextended({exact({queue})}, {type}::bigint)

-- By cpmq_object.
-- fragment: is_free_duplicate(d, q)
{same_object({d}, {q})} AND {is_free({d}.lock_service)}
AND {kind_hash({d}.queuename, {d}.ostype)} = {kind_hash({q}.queuename, {q}.ostype)}

-- By cpmq_holder.
-- fragment: object_is_held(q)
EXISTS (SELECT FROM oscpmqueue h
         WHERE {same_object(h, {q})} AND {is_held(h.lock_service)} OFFSET 0)

-- Where text is stored as UTF-8, a GUID's length is known without converting it.
-- condition: unconverted
-- fragment: has_usable_guid(t)
octet_length({if unconverted}{t}.messageguid{else}convert_to({t}.messageguid, pg_client_encoding()){end})
    <= 32

-- The inner SELECT lets the queue's collation win, which is that of its key.
-- fragment: in_queue(guid)
EXISTS (SELECT FROM oscpmqueue k WHERE k.messageguid = (SELECT {guid} COLLATE "default") OFFSET 0)

-- Once the last record is gone, vacuum leaves their table no page.
-- fragment: records_have_pages
(SELECT pg_relation_size('cpmq_attempt') > 0)

-- To ask that once spares a long list, or a claim of :many rows, a probe for each.
-- parameter: int many
-- fragment: may_have_records
{if bulk}{records_have_pages}{else}{if many}{records_have_pages}{else}true{end}{end}

-- fragment: has_record(guid)
({may_have_records}
 AND EXISTS (SELECT FROM cpmq_attempt r WHERE r.messageguid = {exact({guid})} OFFSET 0))::int

-- fragment: with_record
LEFT JOIN LATERAL (SELECT * FROM cpmq_attempt
                    WHERE messageguid = {exact(q.messageguid)} AND {has_state(state, 'queued')}
                      AND {may_have_records} OFFSET 0) a ON true

-- fragment: only_copy
(NOT EXISTS (SELECT FROM oscpmqueue o
              WHERE {is_free_duplicate(o, q)} AND o.messageguid <> q.messageguid OFFSET 0))::int

-- fragment: newest_first
ORDER BY created_us DESC NULLS LAST, {exact(messageguid)} DESC

------------------------------------------------------------------------------------------------
-- Waking waiters
--
-- Transactions that NOTIFY commit one at a time, which would cost producers two thirds of their
-- speed. So a waiter holds a shared advisory lock for each of its queues, and a writer notifies
-- only if it cannot get that lock. Queues are hashed into 32 buckets, which bounds the locks.
------------------------------------------------------------------------------------------------

-- "cpm" sets the key apart from a host's, and the table's OID from those of other schemas.
-- With this seed, each of the well-known queues has a bucket to itself.
-- fragment: bucket_key(queue)
(x'63706D0000000000'::bigint + 'oscpmqueue'::regclass::oid::bigint * 256
 + (hashtextextended({exact({queue})}, 8) & 31))

-- fragment: notify_if_watched(key)
CASE WHEN pg_try_advisory_lock({key}) AND pg_advisory_unlock({key}) THEN NULL
     ELSE pg_notify('cpmq', {key}::text) END

-- After a NOTIFY, the host could no longer PREPARE its transaction.
-- fragment: host_may_notify
current_setting('max_prepared_transactions') = '0'

-- For the queues of some rows.
-- fragment: wake(rows)
SELECT count({notify_if_watched(key)})
  FROM (SELECT DISTINCT {bucket_key(queuename)} AS key FROM {rows}) buckets
{if borrowed} WHERE {host_may_notify}{end}

------------------------------------------------------------------------------------------------
-- Creating and picking up
------------------------------------------------------------------------------------------------

-- fragment: new_rows
(SELECT unnest({texts(guid)}), unnest({texts(queue)}), unnest({numbers(id)}), unnest({numbers(type)}))
AS new (guid, queue, id, type)

-- statement: insert
WITH inserted AS (
    INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created, lock_service, checkguid)
    SELECT guid, queue, id, type, (SELECT {created_now}), NULL, NULL FROM {new_rows}
    RETURNING queuename)
{wake(inserted)};

-- statement: insert_delayed
WITH inserted AS (
    INSERT INTO cpmq_attempt (messageguid, queuename, osid, ostype, created,
                              state, attempts, crashes, suspect, snoozed, due_ms)
    SELECT guid, queue, id, type, (SELECT {created_now}),
           'waiting', 0, 0, 0, 1, (SELECT {now_ms} + :delay_ms)
      FROM {new_rows}
    RETURNING queuename)
{wake(inserted)};

-- By cpmq_pickup.
-- fragment: is_free_in_range
{exact(queuename)} = :row.queue AND lock_service IS NULL
{if undated}AND created IS NULL{end}{if bounded}AND created > {from_microseconds(:row.after_us)}
AND (created, {exact(messageguid)}) <= ({from_microseconds(:row.first_us)}, :row.guid){end}

-- By position, so that the planner adds no column to sort by, and no step to drop it again.
-- fragment: in_search_order
ORDER BY {if oldest}1 NULLS FIRST, 2{else}1 DESC NULLS LAST, 2 DESC{end}

-- One index probe for each range, merged only as far as the rows are read. `queuename IN (...)`
-- would sort the backlog.
-- fragment: merged_ranges(columns)
SELECT * FROM ({each UNION ALL}
    (SELECT created, {exact(messageguid::text)}, {columns} FROM oscpmqueue
      WHERE {is_free_in_range} {in_search_order}){end}
) ranges {in_search_order}

-- fragment: object_columns
queuename, osid, ostype

-- statement: candidates
SELECT {message(q)}
  FROM ({merged_ranges({object_columns})} OFFSET 0) q
 WHERE {has_usable_guid(q)}{if exclusive} AND NOT {object_is_held(q)}{end}
{limit};

-- statement: lock
UPDATE oscpmqueue
   SET lock_service = {if service}:service{else}
           ({texts(service)})[array_position({texts(guid)}, messageguid::text)]{end},
       checkguid = :checkguid
 WHERE {is_listed(messageguid)} AND {is_free(lock_service)};

------------------------------------------------------------------------------------------------
-- Ending reservations
------------------------------------------------------------------------------------------------

-- fragment: is_reserved_as_listed
{is_listed(messageguid)}
{if service}
AND {same(lock_service, :service)}{if unfenced}{else} AND {same(checkguid, :checkguid)}{end}
{else}
AND (({exact(messageguid)}, {exact(lock_service)}{if unfenced}{else}, {exact(checkguid)}{end}) IN
     (SELECT unnest({texts(guid)}), unnest({texts(service)})
             {if unfenced}{else}, unnest({texts(checkguid)}){end})) IS TRUE
{end}

-- statement: complete
DELETE FROM oscpmqueue q
{if no_wait}
 WHERE ctid = ANY (ARRAY(SELECT ctid FROM oscpmqueue WHERE {is_reserved_as_listed} {for_update}))
{else}
 WHERE {is_reserved_as_listed}
{end}
RETURNING messageguid, queuename, {has_record(q.messageguid)};

-- statement: write_records
WITH written AS (
    INSERT INTO cpmq_attempt (messageguid, queuename, osid, ostype, created, service,
                              state, attempts, crashes, suspect, snoozed, due_ms, reason)
    SELECT q.messageguid, q.queuename, q.osid, q.ostype, q.created, q.lock_service, :state,
           attempts, crashes, suspicion, snoozed, {now_ms} + delay_ms, decode(reason, 'hex')
      FROM unnest({texts(guid)}, {numbers(attempts)}, {numbers(crashes)}, {numbers(suspicion)},
                  {numbers(snoozed)}, {numbers(delay_ms)}, {texts(reason)})
               AS r (guid, attempts, crashes, suspicion, snoozed, delay_ms, reason),
           LATERAL (SELECT * FROM oscpmqueue WHERE messageguid = r.guid LIMIT 1) q
    ON CONFLICT (messageguid) DO UPDATE
    SET (queuename, osid, ostype, created, service,
         state, attempts, crashes, suspect, snoozed, due_ms, reason) =
        (excluded.queuename, excluded.osid, excluded.ostype, excluded.created, excluded.service,
         excluded.state, excluded.attempts, excluded.crashes, excluded.suspect, excluded.snoozed,
         excluded.due_ms, excluded.reason)
    RETURNING queuename, state)
{wake(written WHERE state = 'waiting')};

-- statement: release
WITH freed AS (
    UPDATE oscpmqueue SET lock_service = NULL, checkguid = NULL WHERE {is_listed(messageguid)}
    RETURNING queuename)
{wake(freed)};

------------------------------------------------------------------------------------------------
-- Selecting and moving
------------------------------------------------------------------------------------------------

-- statement: select_held
SELECT {reservation}
  FROM oscpmqueue q {with_record}
 WHERE {is_held(q.lock_service)}{if service} AND {same(q.lock_service, :service)}{end};

-- is_held() could read all of cpmq_holder.
-- statement: select_duplicates
SELECT {message(d)}
  FROM oscpmqueue q,
       LATERAL (SELECT * FROM oscpmqueue d
                 WHERE {is_free_duplicate(d, q)} AND {has_usable_guid(d)} OFFSET 0) d
 WHERE {is_listed(q.messageguid)} AND num_nulls(q.lock_service) = 0
   AND {same(q.checkguid, :checkguid)}
{limit};

-- statement: select_conflicts
SELECT {message(q)}, lock_service, checkguid
  FROM oscpmqueue q
 WHERE osid = ANY ({numbers(id)}) AND {is_held(lock_service)} AND NOT {same(checkguid, :checkguid)};

-- statement: select_object
SELECT {whole_row}
  FROM (SELECT * FROM oscpmqueue WHERE osid = :id AND {is_free(lock_service)}
        UNION ALL
        SELECT * FROM oscpmqueue WHERE osid = :id AND {is_held(lock_service)}) q
       {with_record}
UNION ALL
SELECT {whole_record} FROM cpmq_attempt a WHERE a.osid = :id AND NOT {has_state(a.state, 'queued')};

-- With `state = ...` the table's key would give the order too, and be read past the other states.
-- statement: select_record_page
SELECT {whole_record}
  FROM cpmq_attempt a
 WHERE (a.state, a.messageguid) >= (:state, coalesce(:from, '')) AND a.state <= :state
       {if queue}AND {same(a.queuename, :queue)}{end}
 ORDER BY a.state, a.messageguid
{limit};

-- min(due_ms) could read all the waiting rows by cpmq_state.
-- statement: deadlines
SELECT {now_ms}, {microseconds({utc_now})}, {microseconds({local_now})},
       (SELECT due_ms FROM cpmq_attempt WHERE state = 'waiting' ORDER BY due_ms LIMIT 1),
       (SELECT min(expires_ms) FROM cpmq_lease);

-- statement: requeue
WITH requeued AS (
    INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created, lock_service, checkguid)
    SELECT messageguid, queuename, osid, ostype, created, NULL, NULL
      FROM cpmq_attempt a
     WHERE {is_listed(messageguid)} AND NOT {in_queue(a.messageguid)}
    ON CONFLICT DO NOTHING
    RETURNING queuename)
{wake(requeued)};

------------------------------------------------------------------------------------------------
-- Leases, settings and activity
------------------------------------------------------------------------------------------------

-- statement: insert_lease
INSERT INTO cpmq_lease (service, owner, expires_ms, duration_ms, missed, stopping)
VALUES (:service, :owner, {now_ms} + :left_ms, :duration_ms, :missed, :stopping)
ON CONFLICT DO NOTHING;

-- statement: store_setting
WITH stored AS (
    INSERT INTO cpmq_setting (queuename, name, value) VALUES (:queue, :setting, :value)
    ON CONFLICT (queuename, name) DO UPDATE SET value = excluded.value
    RETURNING queuename)
{wake(stored)};

-- statement: delete_setting
WITH deleted AS (
    DELETE FROM cpmq_setting WHERE queuename = :queue AND name = :setting RETURNING queuename)
{wake(deleted)};

-- statement: insert_activity
INSERT INTO cpmq_activity ({activity_columns})
SELECT * FROM unnest({texts(guid)}, {texts(queue)}, {texts(service)}, {numbers(leased)},
                     {numbers(time_ms)}, {numbers(completed)}, {numbers(retried)}, {numbers(dead)});

-- statement: delete_activity
DELETE FROM cpmq_activity WHERE {is_listed(guid)};
