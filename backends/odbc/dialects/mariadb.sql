-- MariaDB 10.6 and later.

-- dialect: odbc_mariadb
-- extends: mysql_family.sql
-- option: name "mariadb"

-- fragment: binary_collation
utf8mb4_nopad_bin

-- fragment: pickup_index
cpmq_pickup

-- fragment: if_not_exists
 IF NOT EXISTS

-- fragment: drop_if_exists(table, index)
DROP INDEX IF EXISTS {index} ON {table};

-- fragment: further_settings
, max_statement_time = :timeout_ms / 1000

-- fragment: place
q.messageguid, {microseconds(q.created)} AS created_us

-- The portable protocol, run on the server. The candidates are read without locks, which is quicker
-- past removed rows, and are then tried in their order until one can be locked. The UPDATE names
-- the index of the last SELECT, so that its absence shows before the commit.
-- statement: claim_one
BEGIN NOT ATOMIC
    DECLARE newest TYPE OF oscpmqueue.messageguid;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;

    START TRANSACTION;
    SELECT tried.messageguid INTO newest
      FROM ({candidates({place})}) c
           STRAIGHT_JOIN oscpmqueue tried{by_key} ON tried.messageguid = c.messageguid
     WHERE tried.lock_service IS NULL
     LIMIT 1 FOR UPDATE SKIP LOCKED;
    UPDATE oscpmqueue{by_key}{if hints} IGNORE INDEX (cpmq_holder){end}
       SET lock_service = :service, checkguid = :checkguid
     WHERE messageguid = newest AND lock_service IS NULL;
    COMMIT;

    SELECT {reservation}, {only_copy}
      FROM oscpmqueue q{by_key} {with_record}
     WHERE q.messageguid = newest;
END;

-- fragment: reservation_key(guid, service, checkguid)
CONCAT({exact({guid})}, x'00', {exact({service})}{if unfenced}{else}, x'00', {exact({checkguid})}{end})

-- This form of DELETE takes no index hint, but safe updates insist on the key. In a host's
-- transaction, looking for a record would lock the gap where there is none; so it is left to be
-- deleted as an orphan. The driver keeps about 1 KB for each marker, hence the short pieces.
-- statement: complete max_rows=128
SET STATEMENT sql_safe_updates = {if hints}1{else}0{end}
              {if no_wait}, innodb_lock_wait_timeout = 0{end} FOR
DELETE FROM oscpmqueue
 WHERE messageguid IN ({each ,}:row.guid{end})
{if service}
   AND {same(lock_service, :service)}{if unfenced}{else} AND {same(checkguid, :checkguid)}{end}
{else}
   AND {reservation_key(messageguid, lock_service, checkguid)}
       IN ({each ,}{reservation_key(:row.guid, :row.service, :row.checkguid)}{end})
{end}
RETURNING messageguid, queuename,
          {if borrowed}0{else}{has_record(oscpmqueue.messageguid)}{end};

-- fragment: variable(name)
(SELECT variable_value FROM information_schema.session_variables WHERE variable_name = '{name}')

-- Only a borrowed connection can have this fault.
-- fragment: further_findings
UNION ALL
SELECT 'galera', CONCAT('this connection to a Galera node may read stale rows, so a dispatch can ',
                        'miss a pickup that was made on another node'),
       'run SET SESSION wsrep_sync_wait = 7 on it'
  FROM DUAL
 WHERE {variable(WSREP_ON)} = 'ON' AND {variable(WSREP_SYNC_WAIT)} & 7 <> 7

-- statement: unprivileged_findings once
SELECT 'old-snapshot', CONCAT('a transaction', {old_snapshot_harm}),
       'run `cpmqctl doctor` as a user with the right PROCESS to learn which'
  FROM information_schema.global_status
 WHERE variable_name = 'INNODB_HISTORY_LIST_LENGTH' AND variable_value >= 100000;

-- Version 1 has this index too.
-- step: 2
{add_index(oscpmqueue, cpmq_pickup, (lock_service, queuename, created DESC, messageguid DESC))}

-- step: 2
{store_version}
