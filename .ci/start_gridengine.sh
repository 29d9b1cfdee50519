#!/usr/bin/env bash
# A private one-node Grid Engine for the tests. Needs root, and Debian's gridengine-master, -exec and -client.
#   eval "$(.ci/start_gridengine.sh)"   start it unless it is running, and let the tests know
#   .ci/start_gridengine.sh stop
# Its daemons listen on every address and trust every caller, so they live in a network namespace that has only the
# loopback address. The commands in $CROSSDIAR_TEST_GRIDENGINE enter that namespace.
set -euo pipefail

home=/run/crossdiar-gridengine
programs=/usr/lib/gridengine
export SGE_ROOT=$home SGE_CELL=default SGE_QMASTER_PORT=16444 SGE_EXECD_PORT=16445
common=$home/default/common
PATH=$home/commands:$PATH:/usr/sbin

fail() {
  echo "$0: $1" >&2
  exit 1
}

inside() { nsenter --net="$home/net" --uts="$home/uts" "$@"; }

eventually() { # COMMAND...: try for half a minute
  for _ in {1..150}; do
    ! "$@" &>/dev/null || return 0
    sleep 0.2
  done
  fail "gave up waiting for '$*'; see $home/qmaster/messages"
}

stopped() { [ -z "$(inside ss -Hltn)" ]; }

ready() { [ -x "$home/commands/qselect" ] && [ "$(qselect 2>&1)" = all.q@localhost ] && ! qselect -qs u &>/dev/null; }

stop() {
  if mountpoint -q "$home/net"; then
    qconf -kej localhost -km || true
    eventually stopped
    umount "$home/net" "$home/uts"
  fi
  rm -rf "$home"
}

settings() { # KEY=VALUE...: change these in the Grid Engine settings on standard input
  local setting edits=()
  for setting; do edits+=(-e "s|^${setting%%=*}[[:space:]].*|${setting%%=*} ${setting#*=}|"); done
  sed "${edits[@]}"
}

create() {
  mkdir -p "$common" "$home"/{commands,qmaster,execd,spooldb}
  ln -s /var/lib/gridengine/{bin,lib,util,utilbin} "$home"
  touch "$home/net" "$home/uts"
  unshare --net="$home/net" --uts="$home/uts" sh -c 'ip link set lo up && hostname localhost'
  for command in qconf qdel qmod qselect qstat qsub; do
    cat >"$home/commands/$command" <<END
#!/bin/sh
export SGE_ROOT=$home SGE_CELL=default SGE_QMASTER_PORT=$SGE_QMASTER_PORT SGE_EXECD_PORT=$SGE_EXECD_PORT
exec nsenter --net=$home/net --uts=$home/uts $programs/$command "\$@"
END
    chmod +x "$home/commands/$command"
  done

  echo localhost >"$common/act_qmaster"
  settings admin_user=none spooling_params="$home/spooldb" qmaster_spool_dir="$home/qmaster" \
    </usr/share/gridengine/default-bootstrap >"$common/bootstrap"
  settings execd_spool_dir="$home/execd" min_uid=0 min_gid=0 login_shells=none mailer=/bin/true load_report_time=00:00:02 \
    </usr/share/gridengine/default-configuration >"$home/global"
  inside $programs/spoolinit berkeleydb libspoolb "$home/spooldb" init
  inside $programs/spooldefaults configuration "$home/global"
  inside $programs/spooldefaults complexes /usr/share/gridengine/util/resources/centry
  inside $programs/spooldefaults usersets /usr/share/gridengine/util/resources/usersets
  inside $programs/spooldefaults managers root
}

start() {
  inside $programs/sge_qmaster
  eventually qconf -sh
  qconf -as localhost
  qconf -ssconf | settings schedule_interval=0:0:1 flush_submit_sec=1 flush_finish_sec=1 >"$home/scheduler"
  qconf -Msconf "$home/scheduler"
  printf '%s\n' "pe_name smp" "slots 99" "user_lists none" "xuser_lists none" "start_proc_args none" \
    "stop_proc_args none" "allocation_rule \$pe_slots" "control_slaves false" "job_is_first_task true" \
    "urgency_slots min" "accounting_summary false" "qsort_args none" >"$home/smp"
  qconf -Ap "$home/smp"
  qconf -sq | settings qname=all.q hostlist=localhost slots=16 pe_list=smp load_thresholds=NONE rerun=TRUE >"$home/queue"
  qconf -Aq "$home/queue"
  # Grid Engine only counts GPUs, so the tests need none.
  { qconf -sc && echo "gpu gpu INT <= YES JOB 0 0"; } >"$home/complexes"
  qconf -Mc "$home/complexes"
  qconf -mattr queue complex_values gpu=16 all.q
  inside $programs/sge_execd
  eventually ready
}

[ "$(id -u)" = 0 ] || fail "run this as root"
case ${1:-start} in
  start)
    [[ -x $programs/sge_qmaster && -x $programs/sge_execd && -x $programs/qsub ]] ||
      fail "install gridengine-master, gridengine-exec and gridengine-client"
    if ! ready; then
      stop
      create
      start
    fi >&2
    echo "export CROSSDIAR_TEST_GRIDENGINE=$home/commands"
    ;;
  stop) stop ;;
  *) fail "expected start or stop, not $1" ;;
esac
