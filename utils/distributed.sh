#!/usr/bin/env bash
# Run a crossdiar command as one process, or under torchrun as several, on one node or on those of a Slurm allocation.
set -euo pipefail

fail() {
  echo "distributed.sh: $1" >&2
  exit 1
}

[[ $# -ge 3 && $1 =~ ^[1-9][0-9]*$ && $2 =~ ^[1-9][0-9]*$ ]] ||
  fail "expected NUM_NODES PROCS_PER_NODE CROSSDIAR_ARGUMENTS..., with both numbers above 0; got: $*"
num_nodes=$1
num_procs=$2
shift 2

if ((num_nodes == 1 && num_procs == 1)); then
  exec crossdiar "$@"
fi

# The launcher has set the threads of the whole job on a node, and its processes share them.
threads=${OMP_NUM_THREADS:-1}
threads=${threads%%,*}
export OMP_NUM_THREADS=$((threads > num_procs ? threads / num_procs : 1))

# torchrun also reads its options from PET_ variables, which leaves the command the same on every node.
export PET_NNODES=$num_nodes PET_NPROC_PER_NODE=$num_procs
torchrun=(python3 -m torch.distributed.run -m -- crossdiar "$@")

if ((num_nodes == 1)); then
  export PET_RDZV_BACKEND=c10d PET_RDZV_ENDPOINT=127.0.0.1:0 PET_LOCAL_ADDR=127.0.0.1
  launch=("${torchrun[@]}")
  stop_workers=(kill -s TERM %1)
else
  ((${SLURM_JOB_NUM_NODES:-0} >= num_nodes)) ||
    fail "$num_nodes nodes need a Slurm allocation of as many, not ${SLURM_JOB_NUM_NODES:-0}; use slurm.pl --nodes $num_nodes"
  nodes=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n "1,${num_nodes}p" | paste -sd , -)
  PET_MASTER_ADDR=$(scontrol show node "${nodes%%,*}" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
  # A batch job's own shell runs on its first node, so a port that is free here is free there.
  PET_MASTER_PORT=$(python3 -c 'import socket; s = socket.socket(); s.bind(("", 0)); print(s.getsockname()[1])')
  export PET_MASTER_ADDR PET_MASTER_PORT
  # Some versions of srun do not inherit the job's --cpus-per-task.
  # shellcheck disable=SC2016
  launch=(srun --nodelist="$nodes" --nodes="$num_nodes" --ntasks="$num_nodes" --ntasks-per-node=1
    --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --export=ALL --kill-on-bad-exit=0
    bash -c 'PET_NODE_RANK=$SLURM_NODEID exec "$@"' bash "${torchrun[@]}")
  stop_workers=(scancel --quiet --signal=TERM "$SLURM_JOB_ID")
fi

# On TERM srun kills its tasks outright, and on USR1 torchrun dies without its workers. So they get a process group
# of their own, where the job's signals do not reach, and any request to stop goes to torchrun as one TERM.
set -m
"${launch[@]}" </dev/null &
set +m
stopped=false
trap 'trap "" TERM INT HUP USR1; stopped=true; "${stop_workers[@]}" || true' TERM INT HUP USR1

# Any signal cuts a wait short, and Slurm's is followed at once by the job's own copy. The workers are then still saving.
while kill -0 $! 2>/dev/null; do wait $! || true; done
status=0
wait $! || status=$?
if $stopped && ((status != 0)); then
  exit 75 # stopped early, as a single process would say; torchrun says 1 whatever its workers said
fi
exit "$status"
