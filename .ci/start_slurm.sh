#!/usr/bin/env bash
# A private two-node Slurm on the loopback address, for the tests. Needs root, and Debian's slurm-wlm and munge.
#   eval "$(.ci/start_slurm.sh)"   start it unless it is running, and let the tests know
#   .ci/start_slurm.sh stop
# It has its own config, key, ports and state, and shares nothing with a Slurm that the machine belongs to.
set -euo pipefail

home=/run/crossdiar-slurm
nodes=(node1 node2)
export SLURM_CONF=$home/slurm.conf
PATH=$PATH:/usr/sbin

fail() {
  echo "$0: $1" >&2
  exit 1
}

running() { # DAEMON: a pid file alone may be stale
  local pid
  pid=$(cat "$home/$1.pid" 2>/dev/null) && grep -qsF "$home/" "/proc/$pid/cmdline"
}

stop() {
  if running slurmctld; then
    scancel --partition=test || true
    for _ in {1..50}; do
      [ -n "$(squeue --noheader)" ] || break
      sleep 0.2
    done
  fi
  for daemon in "${nodes[@]}" slurmctld munged; do
    ! running "$daemon" || kill "$(cat "$home/$daemon.pid")"
    for _ in {1..100}; do
      running "$daemon" || break
      sleep 0.1
    done
  done
  rm -rf "$home"
}

write_config() {
  cat >"$SLURM_CONF" <<END
ClusterName=crossdiar-test
SlurmctldHost=$(hostname -s)($1)
SlurmctldPort=16817
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$home/munge.socket
SlurmUser=root
MailProg=/bin/true
PlugStackConfig=/dev/null
StateSaveLocation=$home/state
SlurmctldPidFile=$home/slurmctld.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdSpoolDir=$home/%n
SlurmdPidFile=$home/%n.pid
SlurmdLogFile=$home/%n.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
# The nodes claim more than the machine has, so that tests running side by side do not wait for each other.
SlurmdParameters=config_overrides
NodeName=node1 NodeHostname=$(hostname -s) NodeAddr=$1 Port=16818 CPUs=8 RealMemory=16000
NodeName=node2 NodeHostname=$(hostname -s) NodeAddr=$1 Port=16819 CPUs=8 RealMemory=16000
PartitionName=test Nodes=ALL Default=YES State=UP
END
}

start() {
  # Slurm binds to the address of the host's name, and has no setting for another.
  address=$(getent -s files ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }') || true
  [[ $address == 127.* ]] || fail "/etc/hosts must give $(hostname) a loopback address, or Slurm would listen on the network"
  install -d -m 755 "$home" "$home/state" "${nodes[@]/#/$home/}"
  [ -f "$home/munge.key" ] || mungekey --create --keyfile="$home/munge.key"
  [ -f "$SLURM_CONF" ] || write_config "$address"

  running munged || munged --key-file="$home/munge.key" --socket="$home/munge.socket" --pid-file="$home/munged.pid" \
    --log-file="$home/munged.log" --seed-file="$home/munged.seed"
  running slurmctld || slurmctld -f "$SLURM_CONF"
  for node in "${nodes[@]}"; do
    running "$node" || slurmd -f "$SLURM_CONF" -N "$node"
  done
  for _ in {1..150}; do
    ready=$(sinfo --noheader --Node --responding --states=idle,mixed,allocated | wc -l) || true
    [ "$ready" != ${#nodes[@]} ] || return 0
    sleep 0.2
  done
  fail "the nodes did not come up; see the logs in $home"
}

[ "$(id -u)" = 0 ] || fail "run this as root"
case ${1:-start} in
  start)
    hash munged slurmctld slurmd || fail "install slurm-wlm and munge"
    start >&2
    echo "export SLURM_CONF=$SLURM_CONF CROSSDIAR_TEST_SLURM=$SLURM_CONF"
    ;;
  stop) stop ;;
  *) fail "expected start or stop, not $1" ;;
esac
