#!/usr/bin/env bash
# job.sh LOG COMMAND [STATUS_FILE]
# The shell around every job, here or on a cluster: it runs COMMAND and logs its start, end and status.
# It sets no variable before the job has started, since that could overwrite one that the job inherits.

exec >>"$1" 2>&1 </dev/null
[ -z "${3:-}" ] || rm -f -- "$3" # left by the run before a requeue
echo "# Started at $(date) on $HOSTNAME"

# Bash holds a trap back until the running program has ended, so this shell outlives a program that saves its work
# first. It then skips what is left of the command, and fails.
(
  trap 'exit $(($? ? $? : 143))' TERM HUP USR1 USR2
  eval "$2"
) &
job=$!
SECONDS=0

# Slurm often signals this shell alone, so each signal is passed on, once, to the whole process group.
for signal in TERM HUP USR1 USR2; do
  # shellcheck disable=SC2064
  trap "trap '' $signal; kill -s $signal -- -$$; interrupted=true" $signal
done
interrupted=true
while $interrupted; do
  interrupted=false
  wait "$job"
  status=$?
done

[ -z "$(tail -c 1 -- "$1" | tr '\0' 0)" ] || echo # finish the job's last line
echo "# Accounting: time=$SECONDS threads=${OMP_NUM_THREADS:-1}"
echo "# Ended (code $status) at $(date), elapsed time $SECONDS seconds"
[ -n "${3:-}" ] || exit "$status"

{ echo "$status" >"$3"; } 2>/dev/null                # a launcher that was stopped has removed the folder
exit $((status == 99 || status == 100 ? 1 : status)) # Grid Engine would take these as "run again" and "hold"
