-- The part of postgresql.sql that recognises, makes and examines the schema.

-- extends: ../common.sql

-- pooled       the server session is shared with other clients, so nothing may be left in it
-- local_path   search_path is set for each transaction, so no statement can run outside one
-- schema_named the options name the schema, though search_path may not have been set for that
-- condition: pooled local_path schema_named

------------------------------------------------------------------------------------------------
-- Recognising
------------------------------------------------------------------------------------------------

-- fragment: queue_schema
(SELECT relnamespace FROM pg_class WHERE oid = to_regclass('oscpmqueue'))

-- A companion that search_path finds in another schema belongs to another queue.
-- statement: tables once
SELECT relname::text
  FROM unnest(ARRAY['oscpmqueue', 'cpmq_version', 'cpmq_attempt', 'cpmq_lease', 'cpmq_setting',
                    'cpmq_activity']) AS name
  JOIN pg_class ON oid = to_regclass(name)
 WHERE relnamespace = coalesce({queue_schema}, relnamespace);

-- A search_path that was set for the connection or the role is a choice. One for the whole
-- database or server is not.
-- statement: queue_elsewhere once
WITH path AS (
    SELECT setting,
           {if schema_named}true OR {end}source IN ('client', 'session', 'user', 'database user') AS chosen
      FROM pg_settings WHERE name = 'search_path'
), others AS (
    SELECT quote_ident(nspname) AS name, nspname, has_schema_privilege(n.oid, 'USAGE') AS usable
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE relname = 'oscpmqueue' AND relkind IN ('r', 'p', 'v', 'f') AND relpersistence <> 't'
       AND nspname <> ALL (current_schemas(true)) /* where another set-up has just made it */
)
SELECT problem FROM (
    SELECT 1, format('oscpmqueue is in the schema %s, which this user may not use: '
                     'GRANT USAGE ON SCHEMA %1$s TO %I', name, current_user)
      FROM others, path
     WHERE NOT usable AND ARRAY[name, '"' || nspname || '"'] && regexp_split_to_array(setting, ', *')
    UNION ALL
    SELECT 2, format('oscpmqueue is not on this connection''s search_path, but in the schema %s. '
                     'Name the schema that you mean with --schema, cpmq_options.schema or '
                     'search_path; naming another makes a separate queue there',
                     string_agg(name, ' and in ' ORDER BY name))
      FROM others, path WHERE NOT chosen HAVING count(*) > 0
    UNION ALL
    SELECT 3, format('the schema %s does not exist, or this user may not use it', setting)
      FROM path WHERE current_schema() IS NULL
) AS problems (rank, problem)
ORDER BY rank LIMIT 1;

-- statement: check_queue once
SELECT 'the table oscpmqueue cannot be used: it must be a plain table'
  FROM pg_class c
 WHERE oid = 'oscpmqueue'::regclass
   AND (relkind <> 'r' OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid))
UNION ALL
SELECT 'the table oscpmqueue cannot be used: it needs the columns '
       || string_agg(name || ' ' || spelled, ', ')
  FROM (VALUES ('messageguid', 'varchar(32)', ARRAY['varchar', 'text'], 32),
               ('queuename', 'varchar(128)', ARRAY['varchar', 'text'], 128),
               ('osid', 'integer', ARRAY['int4', 'int8'], 0),
               ('ostype', 'integer', ARRAY['int4', 'int8'], 0),
               ('created', 'timestamp', ARRAY['timestamp', 'timestamptz'], -4),
               ('lock_service', 'varchar(128)', ARRAY['varchar', 'text'], 128),
               ('checkguid', 'varchar(32)', ARRAY['varchar', 'text'], 32)
       ) AS wanted (name, spelled, types, length)
 WHERE NOT EXISTS (SELECT FROM pg_attribute
                    WHERE attrelid = 'oscpmqueue'::regclass AND attname = name
                      AND atttypid = ANY (types::regtype[])
                      AND (atttypmod < 0 OR atttypmod - 4 >= length))
HAVING count(*) > 0;

------------------------------------------------------------------------------------------------
-- Migrating
------------------------------------------------------------------------------------------------

-- fragment: setup_lock
1668312433, 0

-- Behind a pooler no lock can outlast a transaction, so each step takes it again. The host's
-- transaction does not poll: the holder may be waiting for it, and the server must see that.
-- statement: lock_migration once
{if in_host}SELECT 1 FROM pg_advisory_xact_lock({setup_lock})
{else}SELECT pg_try_advisory_xact_lock({setup_lock})::int{end};

-- A step is one block, and so one transaction. What exists is not touched, not even locked, so a
-- repeat never holds up the queue's users. It works in the schema where search_path finds the queue.
--
-- Above READ COMMITTED, a step's queries cannot see what the lock's last holder has made, though
-- to_regclass() can. So a change that a query has called for must allow that it is made already.
-- fragment: begin_step
DO $step$
DECLARE
    callers_path text := current_setting('search_path');
BEGIN
    PERFORM pg_advisory_xact_lock({setup_lock});
    LOCK TABLE pg_catalog.pg_am IN ACCESS SHARE MODE; /* to see what the last holder has made */
    {enter_queue_schema};

-- fragment: enter_queue_schema
PERFORM set_config('search_path', relnamespace::regnamespace::text, true)
       FROM pg_class WHERE oid = to_regclass('oscpmqueue')

-- fragment: end_step
    PERFORM set_config('search_path', callers_path, true);
END
$step$;

-- fragment: is_missing(table)
to_regclass('{table}') IS NULL

-- fragment: lacks_column(table, column)
NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attname = '{column}')

-- fragment: has_index(table, name, validity)
EXISTS (SELECT FROM pg_index JOIN pg_class c ON c.oid = indexrelid
         WHERE indrelid = to_regclass({table}) AND relname = {name} AND {validity})

-- Guards that pass if this set-up may build the index. A concurrent build deadlocks with any other
-- on its table, and no lock of ours can cover it. So a row in cpmq_survey announces it, for 2
-- seconds. Then its lock on the table shows it; autovacuum has that lock too, but no user, and will
-- give way. It unlocks just before it commits, so only a snapshot after that tells how it ended.
-- fragment: take_turn_to_build(name, table)
INSERT INTO cpmq_survey AS turn (queuename, made)
SELECT ',{name}', now()
 WHERE NOT {has_index('{table}', '{name}', indisvalid)}
   AND NOT EXISTS (SELECT FROM pg_locks l JOIN pg_stat_activity a ON a.pid = l.pid
                    WHERE l.relation = '{table}'::regclass AND l.mode = 'ShareUpdateExclusiveLock'
                      AND a.datname = current_database() AND a.usesysid IS NOT NULL)
    ON CONFLICT (queuename) DO UPDATE SET made = now()
 WHERE abs(date_part('epoch', now() - turn.made)) > 2
RETURNING 1;
-- then
SELECT 1 WHERE NOT EXISTS (SELECT FROM pg_index i JOIN pg_locks l ON l.transactionid = i.xmax
                            WHERE indexrelid = to_regclass('{name}'));
-- then
SELECT 1 WHERE NOT {has_index('{table}', '{name}', indisvalid)}

-- A table that was renamed, to make way for a copy, keeps the names of our indexes.
-- fragment: free_name(name, table)
IF EXISTS (SELECT FROM pg_class c LEFT JOIN pg_index ON indexrelid = c.oid
                WHERE c.oid = to_regclass('{name}')
                  AND indrelid IS DISTINCT FROM '{table}'::regclass) THEN
        IF NOT EXISTS (SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid
                        WHERE indexrelid = '{name}'::regclass AND NOT indisunique
                          AND attname IN ('messageguid', 'guid')) THEN
            RAISE 'the name {name} is taken, and {table} needs it for an index: rename what has it';
        END IF;
        DROP INDEX {name};
    END IF

-- A build inside a step's transaction, which blocks the table's writers. The first lock does not,
-- so it is the one to wait for while a concurrent build goes on.
-- fragment: build_unless_valid(name, table, definition)
LOCK TABLE {table} IN SHARE UPDATE EXCLUSIVE MODE;
    IF NOT {has_index('{table}', '{name}', indisvalid)} THEN
        IF NOT {is_missing({name})} THEN
            DROP INDEX {name};
        END IF;
        CREATE INDEX {name} ON {table} {definition};
    END IF

-- A concurrent build blocks no writer. But it cannot run in a transaction, and it waits for every
-- older snapshot, which is not worth it for an empty table. One that was interrupted leaves an
-- invalid index behind.
-- fragment: index(name, table, definition)
SELECT 1 WHERE NOT {has_index('{table}', '{name}', indisvalid)};
-- then
{if printed}CREATE INDEX IF NOT EXISTS {name} ON {table} {definition}{else}
{begin_step}
    {free_name({name}, {table})};
    IF {if in_host}true{else}pg_relation_size('{table}') = 0{end} THEN
        {build_unless_valid({name}, {table}, {definition})};
    END IF;
{end_step}{end}
-- next
{if printed}{else}SELECT 'again' WHERE NOT {has_index('{table}', '{name}', indisvalid)}{end};
-- next
{take_turn_to_build({name}, {table})};
-- then
{if printed}{else}{if local_path}
{begin_step}
    {build_unless_valid({name}, {table}, {definition})};
{end_step}
{else}CREATE INDEX CONCURRENTLY IF NOT EXISTS {name} ON {table} {definition}{end}{end}
-- next
SELECT 1 WHERE {has_index('{table}', '{name}', NOT indisvalid)};
-- then
{if printed}{else}DROP INDEX CONCURRENTLY IF EXISTS {name}{end};

-- fragment: script_start
/*
 * On a table that is in use, write CREATE INDEX CONCURRENTLY, outside a transaction, as
 * `cpmqctl init` does. Otherwise the table's writers wait for each index.
 */

-- In cpmq_attempt, `created` takes the queue's own type, and `state` is queued, waiting or dead.
-- cpmq_survey is a cache of where each busy queue's free messages begin. It is safe to empty.
-- Adding an interval keeps the type of `created`, and lifts any limit on its precision.
-- step: 1
{begin_step}
    IF {is_missing(oscpmqueue)} THEN
        CREATE TABLE oscpmqueue (
            messageguid  varchar(32) COLLATE "C" PRIMARY KEY,
            queuename    varchar(128) COLLATE "C",
            osid         integer,
            ostype       integer,
            created      timestamp,
            lock_service varchar(128) COLLATE "C",
            checkguid    varchar(32) COLLATE "C"
        );
    END IF;
    {enter_queue_schema};
    IF {is_missing(cpmq_attempt)} THEN
        CREATE TABLE cpmq_attempt AS
        SELECT messageguid::text COLLATE "C" AS messageguid,
               queuename::text COLLATE "C" AS queuename,
               osid, ostype, created,
               ''::text COLLATE "C" AS state,
               0 AS attempts,
               0 AS suspect,
               0::bigint AS due_ms,
               ''::text COLLATE "C" AS service,
               ''::bytea AS reason
          FROM oscpmqueue WITH NO DATA;
        ALTER TABLE cpmq_attempt ADD CONSTRAINT cpmq_attempt_key PRIMARY KEY (messageguid);
    END IF;
    IF {is_missing(cpmq_lease)} THEN
        CREATE TABLE cpmq_lease (
            service    text COLLATE "C" PRIMARY KEY,
            owner      text COLLATE "C" NOT NULL,
            expires_ms bigint NOT NULL
        );
    END IF;
    IF {is_missing(cpmq_survey)} THEN
        CREATE UNLOGGED TABLE cpmq_survey AS
        SELECT queuename::text COLLATE "C" AS queuename,
               now() AS made,
               created + interval '0' AS ceiling,
               created,
               messageguid::text COLLATE "C" AS messageguid
          FROM oscpmqueue WITH NO DATA;
        ALTER TABLE cpmq_survey ADD CONSTRAINT cpmq_survey_key PRIMARY KEY (queuename);
    END IF;
    IF {is_missing(cpmq_version)} THEN
        CREATE TABLE cpmq_version (version integer PRIMARY KEY);
    END IF;
{end_step}

-- Only a search by queue name can prove this predicate, so the planner cannot mistake the index
-- for a cheap way to other free rows while it is empty. The same goes for each IS NOT NULL below.
-- step: 1
{index(cpmq_pickup, oscpmqueue,
       (queuename COLLATE "C", created NULLS FIRST, messageguid COLLATE "C")
    WHERE lock_service IS NULL AND queuename IS NOT NULL)}

-- It leaves held rows out, which spares each reservation an entry. The plain spelling of "free"
-- serves other programs' SQL.
-- step: 1
{index(cpmq_object, oscpmqueue, (osid, {kind_hash(queuename, ostype)})
    WHERE (lock_service IS NULL OR {is_free(lock_service)}) AND osid IS NOT NULL)}

-- Few rows are held, so a reset reads them all, and the key can serve exclusive pickups.
-- step: 1
{index(cpmq_holder, oscpmqueue, (osid) WHERE lock_service IS NOT NULL)}

-- step: 1
{index(cpmq_due, cpmq_attempt, (due_ms) WHERE state = 'waiting')}

-- step: 2
{index(cpmq_state, cpmq_attempt, (state, messageguid) WHERE state IS NOT NULL)}

-- step: 2
{index(cpmq_attempt_object, cpmq_attempt, (osid) WHERE osid IS NOT NULL)}

-- Whoever may use cpmq_attempt, its owner included, may use a new table in the same way.
-- fragment: copy_grants(table)
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT format('GRANT %s ON {table} TO %s', privilege_type,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
               || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END
          FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
         WHERE oid = 'cpmq_attempt'::regclass
    LOOP
        EXECUTE command;
    END LOOP;
END;

-- A reservation adds a second entry to the queue's key. With room for it in the page, it causes no
-- split and no search for dead entries.
-- step: 2
{begin_step}
    IF {lacks_column(cpmq_attempt, crashes)} THEN
        ALTER TABLE cpmq_attempt ADD IF NOT EXISTS crashes integer NOT NULL DEFAULT 0,
                                 ADD IF NOT EXISTS snoozed integer NOT NULL DEFAULT 0;
    END IF;
    IF {lacks_column(cpmq_lease, duration_ms)} THEN
        ALTER TABLE cpmq_lease ADD IF NOT EXISTS duration_ms integer NOT NULL DEFAULT 30000,
                               ADD IF NOT EXISTS missed integer NOT NULL DEFAULT 0,
                               ADD IF NOT EXISTS stopping integer NOT NULL DEFAULT 0;
    END IF;
    IF {is_missing(cpmq_setting)} THEN
        CREATE TABLE cpmq_setting (
            queuename text COLLATE "C",
            name      text COLLATE "C",
            value     bigint NOT NULL,
            PRIMARY KEY (queuename, name)
        );
        {copy_grants(cpmq_setting)}
    END IF;
    IF {is_missing(cpmq_activity)} THEN
        CREATE TABLE cpmq_activity (
            guid      text COLLATE "C" PRIMARY KEY,
            queuename text COLLATE "C" NOT NULL,
            service   text COLLATE "C",
            leased    integer NOT NULL,
            time_ms   bigint NOT NULL,
            completed bigint NOT NULL,
            retried   bigint NOT NULL,
            dead      bigint NOT NULL
        );
        {copy_grants(cpmq_activity)}
    END IF;
    IF {lacks_column(cpmq_version, compatible)} THEN
        ALTER TABLE cpmq_version ADD IF NOT EXISTS compatible integer;
        EXECUTE coalesce((SELECT format('ALTER INDEX %s SET (fillfactor = 45)', c.oid::regclass)
                            FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                           WHERE indrelid = 'oscpmqueue'::regclass AND indisprimary
                             AND reloptions IS NULL AND pg_has_role(relowner, 'USAGE')), '');
    END IF;
{end_step}

-- step: 2
{index(cpmq_activity_time, cpmq_activity, (time_ms))}

-- The name is checked as UTF-8 bytes, so that the rules hold in a database of any encoding. The
-- GUID is the library's kind, a version 7 UUID with the fraction of a millisecond.
-- step: 2
{begin_step}
    IF to_regprocedure('cpmq_create(text, bigint, bigint, boolean)') IS NULL THEN
        CREATE FUNCTION cpmq_create(queue text, id bigint, type bigint,
                                    background boolean DEFAULT false)
        RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $create$
        DECLARE
            bytes bytea := convert_to(queue, 'UTF8');
            units integer := length(bytes, 'UTF8');
            clock_us bigint := date_part('epoch', clock_timestamp()) * 1e6;
            guid text;
            key bigint;
            fault text;
        BEGIN
            IF units BETWEEN 65 AND 128 AND length(bytes) > units THEN
                units := units + (SELECT count(*) FROM generate_series(0, length(bytes) - 1) AS i
                                   WHERE get_byte(bytes, i) >= 240);
            END IF;
            fault := CASE
                WHEN queue IS NULL THEN 'queue: the name is NULL'
                WHEN units = 0 THEN 'queue: the name is empty'
                WHEN units > 128 THEN 'queue: the name is longer than 128 UTF-16 units'
                WHEN encode(bytes, 'hex') ~ '^(..)*([01].|7f|c2[89].)'
                    THEN 'queue: the name has a control character'
                WHEN position(','::bytea IN bytes) > 0 THEN 'queue: the name has a comma'
                WHEN btrim(bytes, ' ') <> bytes
                    THEN 'queue: the name starts or ends with a space, so no queue list could reach it'
                WHEN (id BETWEEN -2147483648 AND 2147483647) IS NOT TRUE
                    THEN 'id: it must be a 32-bit integer'
                WHEN (type BETWEEN -2147483648 AND 2147483647) IS NOT TRUE
                    THEN 'type: it must be a 32-bit integer'
                WHEN background IS NULL THEN 'background: it must be true or false' END;
            IF fault IS NOT NULL THEN
                RAISE invalid_parameter_value USING MESSAGE = 'cpmq_create: ' || fault;
            END IF;

            guid := upper(lpad(to_hex(clock_us / 1000), 12, '0')
                          || to_hex(x'7000'::int + clock_us % 1000 * 4096 / 1000)
                          || right(encode(uuid_send(gen_random_uuid()), 'hex'), 16));
            INSERT INTO oscpmqueue (messageguid, queuename, osid, ostype, created,
                                    lock_service, checkguid)
            VALUES (guid, queue, id, type,
                    {now_plus(coalesce((SELECT {local_offset} FROM cpmq_setting
                        WHERE queuename = ',' AND name = 'local-time' AND value = 1), 0)
                        - CASE WHEN background THEN 3155760000 ELSE 0 END)},
                    NULL, NULL);
            IF {host_may_notify} THEN
                key := {bucket_key(queue)};
                PERFORM {notify_if_watched(key)};
            END IF;
            RETURN guid;
        END
        $create$;
    END IF;
{end_step}

-- step: 2
{begin_step}
    IF NOT EXISTS (SELECT FROM cpmq_version) THEN
        INSERT INTO cpmq_version (version, compatible) VALUES (2, 2) ON CONFLICT DO NOTHING;
    END IF;
    {store_version};
{end_step}

------------------------------------------------------------------------------------------------
-- Examining
------------------------------------------------------------------------------------------------

-- statement: missing_indexes once
SELECT name
  FROM (VALUES ('oscpmqueue', 'cpmq_pickup'), ('oscpmqueue', 'cpmq_object'),
               ('oscpmqueue', 'cpmq_holder'), ('cpmq_attempt', 'cpmq_due'),
               ('cpmq_attempt', 'cpmq_state'), ('cpmq_attempt', 'cpmq_attempt_object'),
               ('cpmq_activity', 'cpmq_activity_time')) AS wanted (owner, name)
 WHERE NOT {has_index(owner, name, indisvalid)};

-- fragment: missing_key
SELECT 'missing-index'::text, 'oscpmqueue has no index on messageguid, so a dispatch reads it all'::text,
       'ALTER TABLE oscpmqueue ADD PRIMARY KEY (messageguid)'::text
 WHERE NOT EXISTS (
     SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
      WHERE indrelid = to_regclass('oscpmqueue') AND attname = 'messageguid' AND indisvalid)

-- fragment: missing_cache
SELECT 'missing-table', 'cpmq_survey is missing, so each worker searches past removed rows by itself',
       'run `cpmqctl init` or cpmq_setup()'
 WHERE {is_missing(cpmq_survey)}

-- fragment: missing_rights
SELECT 'missing-right', format('the user %I lacks %s on %s', current_user, rights, name),
       format('GRANT %s ON %s TO %I', rights, name, current_user)
  FROM (SELECT name, string_agg(privilege, ', ') AS rights
          FROM used, unnest(string_to_array(privileges, ' ')) AS privilege
         WHERE NOT has_table_privilege(to_regclass(name), privilege)
         GROUP BY name) lacking

-- A policy hides nothing if it is permissive and simply true, and no restrictive one applies.
-- fragment: row_security
SELECT 'row-security',
       format('row security may hide rows of %s from the user %I', name, current_user),
       format('CREATE POLICY cpmq ON %s TO %I USING (true), with no restrictive policy beside it; '
              'or ALTER TABLE %1$s DISABLE ROW LEVEL SECURITY', name, current_user)
  FROM used,
       LATERAL (SELECT bool_or(polpermissive AND polcmd = '*' AND is_true)
                       AND bool_and(polpermissive OR is_true) AS shows_all
                  FROM pg_policy,
                       LATERAL (SELECT pg_get_expr(polqual, polrelid) = 'true' IS TRUE) q (is_true)
                 WHERE polrelid = to_regclass(name)
                   AND EXISTS (SELECT FROM unnest(polroles) AS role
                                WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)
               ) policies
 WHERE row_security_active(to_regclass(name)) AND shows_all IS NOT TRUE

-- Each message leaves two dead rows, which is no problem for as long as autovacuum is at work.
-- fragment: bloat
SELECT 'bloat', format('oscpmqueue has %s dead rows beside %s live ones%s', dead, live,
                       CASE WHEN unattended THEN ', and autovacuum is off' END),
       'VACUUM oscpmqueue; and with autovacuum on, so that it keeps up: ALTER TABLE oscpmqueue SET '
       '(autovacuum_enabled, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000)'
  FROM (SELECT pg_stat_get_dead_tuples(oid), pg_stat_get_live_tuples(oid),
               NOT current_setting('autovacuum')::boolean
               OR EXISTS (SELECT FROM pg_options_to_table(reloptions)
                           WHERE CASE option_name WHEN 'autovacuum_enabled'
                                 THEN NOT option_value::boolean END)
          FROM pg_class WHERE oid = to_regclass('oscpmqueue')) AS queue (dead, live, unattended)
 WHERE dead > live AND dead >= CASE WHEN unattended THEN 10000 ELSE 2000000 END

-- A role without pg_read_all_stats sees others' horizons, but not their start times.
-- fragment: old_snapshots
SELECT 'old-snapshot', holder || ' keeps vacuum from removing the rows of the last '
       || transactions || ' transactions', remedy
  FROM (SELECT 'the transaction of server process ' || pid, xact_start,
               greatest(age(backend_xmin), age(backend_xid)),
               'end that transaction, if need be with SELECT pg_terminate_backend(' || pid || ')'
          FROM pg_stat_activity
         WHERE (datname = current_database() OR datname IS NULL) AND pid <> pg_backend_pid()
           AND backend_type IS DISTINCT FROM 'autovacuum worker'
        UNION ALL
        SELECT 'the replication slot ' || slot_name, NULL, age(xmin),
               'let its standby catch up or end its queries, or drop the slot'
          FROM pg_replication_slots
        UNION ALL
        SELECT 'the prepared transaction ' || transaction, prepared, age(transaction),
               'end it with COMMIT PREPARED or ROLLBACK PREPARED'
          FROM pg_prepared_xacts WHERE database = current_database()
       ) AS horizons (holder, since, transactions, remedy)
 WHERE transactions >= 10000
    OR (transactions IS NOT NULL AND since < statement_timestamp() - interval '1 minute')

-- statement: findings once
WITH used (name, privileges) AS (
    SELECT unnest(ARRAY['oscpmqueue', 'cpmq_attempt', 'cpmq_lease', 'cpmq_setting', 'cpmq_activity']),
           'SELECT INSERT UPDATE DELETE'
    UNION ALL
    VALUES ('cpmq_survey', 'SELECT INSERT UPDATE'), ('cpmq_version', 'SELECT'))
{missing_key}
UNION ALL
{missing_cache}
UNION ALL
{missing_rights}
UNION ALL
{row_security}
UNION ALL
{bloat}
UNION ALL
{old_snapshots};
