#!/bin/bash
# Makes and controls one throw-away database server. All that it has is in DIR;
# it listens on a free loopback port, and its user cpmq has a random password.
#
#   server.sh create DIR postgres [--durable]    make it and start it
#   server.sh create DIR mariadb [--durable]
#   server.sh create DIR mysql [--durable]       from the installation in $CPMQ_TEST_MYSQL_PREFIX
#   server.sh create DIR galera [GALERA-DIR]     a MariaDB that founds a cluster, or joins that one
#   server.sh create DIR pgbouncer POSTGRES-DIR  transaction mode, in front of that server
#   server.sh create DIR standby POSTGRES-DIR    synchronous: that server's commits wait for it
#   server.sh start|stop|restart DIR             always on the same port
#   server.sh kill DIR                           kill -9 all its processes
#   server.sh freeze|thaw DIR                    SIGSTOP or SIGCONT to all its processes
#   server.sh promote DIR                        make a standby writable
#   server.sh destroy DIR                        end it in any state, and remove DIR
#   server.sh url|odbc-url DIR [PORT]            of its database cpmq; PORT is for a proxy
#   server.sh port|password DIR
#   server.sh sql DIR STATEMENT                  print the rows
#
# Each command returns once it has taken effect. Without --durable nothing is
# synced to disk, though commits still survive `kill`. Root runs the server as
# the user nobody, who must be able to reach DIR. The log is DIR/log.
set -euo pipefail

die() {
    echo "server.sh: $*" >&2
    exit 1
}

[[ $# -ge 2 ]] || die "usage: server.sh COMMAND DIR [ARGUMENT...]; see the top of this script"
action=$1
dir=$(realpath -m -- "$2")
shift 2

PATH=$(pg_config --bindir 2>/dev/null || echo /usr/bin):$PATH:/usr/sbin
unset "${!PG@}" "${!MYSQL_@}"
export LC_ALL=C
owner=()
[[ $EUID -ne 0 ]] || owner=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

need() {
    command -v "$1" >/dev/null || die "$1 is not installed: run 'make setup'"
}

fail_with_log() {
    tail -n 20 "$dir/log" >&2
    die "$* in $dir"
}

logged() {
    "${owner[@]}" "$@" >>"$dir/log" 2>&1 || fail_with_log "$1 failed"
}

await() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || fail_with_log "timed out waiting for '$*'"
        sleep 0.02
    done
}

# ---- Processes ----

# A recorded process id is trusted only while that process names our directory.
running() {
    [[ -s $dir/pid ]] && grep -qsaF -- "$dir/" "/proc/$(<"$dir/pid")/cmdline"
}

gone() {
    local pid
    for pid; do
        ! grep -qs '^State:.[^ZX]' "/proc/$pid"/task/*/status || return 1
    done
}

# Stops the main process first, so that it forks no child that we would miss.
signal_all() {
    family=("$(<"$dir/pid")")
    kill -STOP "${family[0]}"
    await stopped "${family[0]}"
    mapfile -t -O 1 family < <(pgrep -P "${family[0]}")
    kill "-$1" "${family[@]}" 2>/dev/null || true # a child may just have ended
}

stopped() {
    local pid
    for pid; do
        ! grep -qs '^State:.[^TZX]' "/proc/$pid"/task/*/status || return 1
    done
}

# Below the range that the kernel gives to clients, so it stays free across a restart.
# A Galera node also takes the two ports after it.
pick_port() {
    port=$((15000 + SRANDOM % 4250 * 4))
    while grep -qs "$(printf ':%04X ' "$port")" /proc/net/tcp /proc/net/tcp6; do
        port=$((15000 + SRANDOM % 4250 * 4))
    done
    echo "$port" >"$dir/port"
}

ready() {
    local sign='ready to accept (read-only )?connections|d: ready for connections|process up'
    [[ $kind != galera ]] || sign='Synchronized with group, ready for connections'
    grep -qE "$sign" < <(tail -c "+$((log_start + 1))" "$dir/log" 2>/dev/null)
}

ready_or_gone() {
    ready || gone "$(<"$dir/pid")"
}

launch() {
    local program
    case $kind in
    postgres | standby)
        rm -f "$dir/data/postmaster.pid" # it may name a killed process that is not yet reaped
        program=(postgres -D "$dir/data" -p "$port")
        ;;
    mariadb) program=(mariadbd --defaults-file="$dir/my.cnf" --port="$port") ;;
    mysql) program=("$CPMQ_TEST_MYSQL_PREFIX/bin/mysqld" --defaults-file="$dir/my.cnf" --port="$port") ;;
    galera)
        program=(env PATH="$dir:$PATH" mariadbd --defaults-file="$dir/my.cnf" --port="$port" --wsrep-on
            --wsrep-node-address="127.0.0.1:$((port + 1))"
            --wsrep-provider-options="gcache.size=16M;gmcast.listen_addr=tcp://127.0.0.1:$((port + 1));ist.recv_addr=127.0.0.1:$((port + 2))")
        ;;
    pgbouncer)
        sed -i "s/^listen_port.*/listen_port = $port/" "$dir/pgbouncer.ini"
        program=(pgbouncer "$dir/pgbouncer.ini")
        ;;
    esac
    log_start=$(stat -c %s "$dir/log")
    setsid "${owner[@]}" "${program[@]}" </dev/null >>"$dir/log" 2>&1 &
    echo $! >"$dir/pid"
    disown
    await ready_or_gone
    ready
}

start() {
    running || launch || fail_with_log "the $kind server did not start"
}

# end SIGNAL: asks the main process to shut down, even if it is frozen.
end() {
    running || return 0
    signal_all CONT
    kill "-$1" "${family[0]}"
    await gone "${family[@]}"
}

stop() {
    if [[ $kind == postgres || $kind == standby ]]; then end INT; else end TERM; fi
}

kill_all() {
    running || return 0
    signal_all KILL
    await gone "${family[@]}"
}

# ---- Talking to it ----

speaks_mysql() {
    [[ $kind == mariadb || $kind == mysql || $kind == galera ]]
}

odbc_url() {
    local driver='{PostgreSQL Unicode}'
    ! speaks_mysql || driver='{MariaDB Unicode}'
    [[ $kind != mysql ]] || driver=$CPMQ_TEST_MYSQL_PREFIX/lib/$(cd "$CPMQ_TEST_MYSQL_PREFIX/lib" && echo libmyodbc*w.so)
    echo "odbc:Driver=$driver;Server=127.0.0.1;Port=$1;Database=cpmq;Uid=cpmq;Pwd=$password"
}

url() {
    if speaks_mysql; then
        odbc_url "$1"
    else
        echo "postgresql://cpmq:$password@127.0.0.1:$1/cpmq"
    fi
}

sql() {
    local client=mariadb
    [[ $kind != mysql ]] || client=$CPMQ_TEST_MYSQL_PREFIX/bin/mysql
    if speaks_mysql; then
        MYSQL_PWD=$password "$client" --no-defaults -h 127.0.0.1 -P "$port" -u cpmq -NB -e "$1" cpmq
    else
        psql -XAtq -v ON_ERROR_STOP=1 -c "$1" "$(url "$port")"
    fi
}

# ---- Making one ----

make_postgres() {
    need initdb
    logged initdb -D "$dir/data" -U cpmq -A md5 --pwfile="$dir/password" -E UTF8 --locale=C -N
    # A shutdown can wait for a client that is silent in its handshake, as a frozen or held one is.
    cat >>"$dir/data/postgresql.conf" <<END
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
max_connections = 200
authentication_timeout = 10s
END
    [[ $1 == --durable ]] || printf '%s = off\n' fsync full_page_writes >>"$dir/data/postgresql.conf"
    logged postgres --single -F -D "$dir/data" postgres <<<'CREATE DATABASE cpmq'
}

# What MariaDB and MySQL have in common.
write_my_cnf() {
    cat >"$dir/my.cnf" <<END
[mysqld]
datadir = $dir/data
tmpdir = $dir
socket = socket
bind-address = 127.0.0.1
skip-name-resolve
character-set-server = utf8mb4
max-connections = 200
END
    [[ $1 != --durable ]] || return 0
    echo 'loose-innodb-log-file-size = 32M' >>"$dir/my.cnf"
    # In memory a sync is free, and MariaDB needs it. There it maps its log, and without a sync it
    # confirms a commit while another thread's earlier record is half written, so `kill` loses both.
    [[ $(stat -f -c %T "$dir") == tmpfs ]] || cat >>"$dir/my.cnf" <<END
innodb-flush-log-at-trx-commit = 2
innodb-flush-method = nosync
loose-debug-no-sync
END
}

make_mariadb() {
    need mariadbd
    write_my_cnf "$1"
    cat >"$dir/init.sql" <<END
FLUSH PRIVILEGES;
CREATE DATABASE cpmq;
GRANT ALL ON *.* TO cpmq@'127.0.0.1' IDENTIFIED BY '$password' WITH GRANT OPTION;
END
    logged mariadb-install-db --defaults-file="$dir/my.cnf" --skip-test-db --skip-name-resolve \
        --extra-file="$dir/init.sql"
}

make_mysql() {
    local mysqld=${CPMQ_TEST_MYSQL_PREFIX:-}/bin/mysqld
    [[ -n ${CPMQ_TEST_MYSQL_PREFIX:-} && -x $mysqld ]] ||
        die "set CPMQ_TEST_MYSQL_PREFIX to a folder that has bin/mysqld and lib/libmyodbc*w.so"
    write_my_cnf "$1"
    # These make creating tables, which every test does, several times cheaper.
    cat >>"$dir/my.cnf" <<END
loose-mysqlx = OFF
skip-log-bin
performance-schema = OFF
innodb-file-per-table = OFF
innodb-log-writer-threads = OFF
innodb-stats-persistent = OFF
END
    cat >"$dir/init.sql" <<END
CREATE DATABASE cpmq;
CREATE USER cpmq@'127.0.0.1' IDENTIFIED BY '$password';
GRANT ALL ON *.* TO cpmq@'127.0.0.1' WITH GRANT OPTION;
END
    logged "$mysqld" --defaults-file="$dir/my.cnf" --initialize-insecure --init-file="$dir/init.sql"
}

# A second node starts from a copy of the first and catches up from its cache. So the script
# for a state transfer has nothing to carry but the position, from the donor to the joiner.
make_galera() {
    local provider=/usr/lib/galera/libgalera_smm.so peer=
    [[ -f $provider ]] || die "Galera is not installed: run 'make setup'"
    if [[ -z $1 ]]; then
        make_mariadb ''
    else
        peer=127.0.0.1:$(($(<"$1/port") + 1))
        write_my_cnf ''
        "$self" stop "$1"
        cp -a "$1/data" "$dir/data"
        "$self" start "$1"
    fi
    cat >>"$dir/my.cnf" <<END
binlog-format = ROW
innodb-autoinc-lock-mode = 2
wsrep-provider = $provider
wsrep-cluster-address = gcomm://$peer
wsrep-sst-method = position
END
    mkfifo -m 666 "$dir/position"
    cat >"$dir/wsrep_sst_position" <<'END'
#!/bin/sh
while [ $# -gt 0 ]; do
    case $1 in --role) role=$2 ;; --address) pipe=$2 ;; --gtid) position=$2 ;; esac
    shift
done
if [ "$role" = joiner ]; then
    echo "ready ${0%/*}/position" && cat "${0%/*}/position"
else
    echo "$position" >"$pipe" && echo "done $position"
fi
END
    chmod 755 "$dir/wsrep_sst_position"
}

make_pgbouncer() {
    need pgbouncer
    echo "\"cpmq\" \"$password\"" >"$dir/users"
    cat >"$dir/pgbouncer.ini" <<END
[databases]
* = host=127.0.0.1 port=$(<"$1/port")
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = 0
unix_socket_dir =
auth_type = md5
auth_user = cpmq
auth_file = $dir/users
admin_users = cpmq
pool_mode = transaction
default_pool_size = 4
max_client_conn = 200
server_round_robin = 1
server_login_retry = 1
ignore_startup_parameters = extra_float_digits
END
}

make_standby() {
    logged pg_basebackup -D "$dir/data" -R -N -c fast -d "$(url "$(<"$1/port")")"
    cat >>"$dir/data/postgresql.auto.conf" <<END
synchronous_standby_names = ''
wal_retrieve_retry_interval = 100ms
END
}

is_synchronous() {
    [[ $("$self" sql "$1" "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'") == 1 ]]
}

create() {
    local argument=${2:-} tries=0
    kind=${1:-}
    case $kind:$argument in
    postgres: | postgres:--durable | mariadb: | mariadb:--durable | mysql: | mysql:--durable | galera:)
        password=$(printf 'pw%08x%08x' "$SRANDOM" "$SRANDOM")
        ;;
    pgbouncer:?* | standby:?* | galera:?*)
        argument=$(realpath -- "$argument")
        password=$(<"$argument/password")
        ;;
    *) die "cannot create '$*'; see the top of this script" ;;
    esac
    mkdir -p "$dir"
    [[ -z $(ls -A "$dir") ]] || die "$dir is not empty"
    chmod 700 "$dir"
    umask 022
    cd "$dir"
    echo "$kind" >server-kind
    echo "$password" >password
    : >log
    [[ $EUID -ne 0 ]] || chown -R nobody "$dir"
    "${owner[@]}" test -w "$dir" || die "the user nobody cannot reach $dir: chmod o+x its parents"
    "make_$kind" "$argument"

    # Another program may take the port between the look and the launch.
    until pick_port && launch; do
        ((++tries < 3)) || fail_with_log "the $kind server did not start"
    done
    if [[ $kind == standby ]]; then
        "$self" sql "$argument" "ALTER SYSTEM SET synchronous_standby_names = '*'"
        "$self" sql "$argument" 'SELECT pg_reload_conf()' >/dev/null
        await is_synchronous "$argument"
    fi
}

self=$(realpath -- "$0")
if [[ $action == create ]]; then
    create "$@"
    exit
fi

[[ -f $dir/server-kind ]] || die "$dir holds no server that this script made"
cd "$dir"
kind=$(<server-kind)
password=$(<password)
port=$(cat port 2>/dev/null || true)

case $action in
start | stop) "$action" ;;
restart)
    stop
    start
    ;;
kill) kill_all ;;
freeze | thaw)
    running || die "the server in $dir is not running"
    if [[ $action == thaw ]]; then
        signal_all CONT
    else
        signal_all STOP
        await stopped "${family[@]}"
    fi
    ;;
promote) logged pg_ctl promote -w -t 120 -D "$dir/data" ;;
destroy)
    # PostgreSQL must end by itself to give its shared memory back, so a killed one starts again.
    if [[ -f data/postmaster.pid ]] && ! running; then launch || true; fi
    if [[ $kind == postgres || $kind == standby ]]; then end QUIT; else kill_all; fi
    rm -rf "$dir"
    ;;
url) url "${1:-$port}" ;;
odbc-url) odbc_url "${1:-$port}" ;;
port) echo "$port" ;;
password) echo "$password" ;;
sql) sql "$1" ;;
*) die "unknown command '$action'; see the top of this script" ;;
esac
