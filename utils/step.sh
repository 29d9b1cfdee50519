# shellcheck shell=bash
# What the steps share: skipping finished work, launching jobs and showing their progress. Source it first.

set -euo pipefail

die() {
  printf '%s: error: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# model_name MODEL: large or included, or nothing for a folder.
model_name() { if [[ $1 == large || $1 == included ]]; then echo "$1"; fi; }

# Numbered jobs keep to the CPU unless --cmd asks for a GPU, as one that they can see may be someone else's.
job_device() { if [[ $cmd =~ --gpu[\ =]+[1-9] ]]; then echo cuda; else echo cpu; fi; }

# begin_step DIR [--config FILE --sections NAME...] [--inputs PATH...] [--options=TEXT]
# Leave the script if DIR is up to date. run.sh sets CROSSDIAR_EARLIER_STAGE for the stages before --stage: those
# are not run, but nothing may be built on them while they are out of date. With CROSSDIAR_PLACE, utils/tags.sh only asks
# for the folder.
begin_step() {
  local reason
  # shellcheck disable=SC2086  # it holds options
  [ -z "${CROSSDIAR_PLACE:-}" ] || exec crossdiar record place "$@" $CROSSDIAR_PLACE
  if [ -n "${CROSSDIAR_EARLIER_STAGE:-}" ]; then
    reason=$(crossdiar record check "$@")
    [ -z "$reason" ] && exit 0
    withdraw_results
    die "$1 is out of date: $reason. Run with --stage $CROSSDIAR_EARLIER_STAGE"
  fi
  reason=$(crossdiar record start "$@" ${CROSSDIAR_EXP:+--exp "$CROSSDIAR_EXP"})
  if [ -z "$reason" ]; then
    echo "$1 is up to date" >&2
    "${when_up_to_date:-:}"
    exit 0
  fi
  mkdir -p "$1/log"
}

finish_step() {
  crossdiar record finish "$1"
}

# Once anything under them changes, a run's results are stale.
withdraw_results() {
  local exp=${CROSSDIAR_EXP:-}
  if [[ -n $exp && (-e $exp/results.json || -e $exp/results.md || -e $exp/report.html) ]]; then
    crossdiar record withdraw "$exp"
  fi
}

# supervise COMMAND...: run it so that a signal to this script reaches it.
supervise() {
  "$@" &
  local child=$! status=0
  trap 'kill -TERM $child; wait $child; exit 143' TERM INT HUP
  wait $child || status=$?
  trap - TERM INT HUP
  return $status
}

# run_job LOG_STEM crossdiar-arguments...     one job, through $cmd
# run_jobs LOG_STEM crossdiar-arguments...    $nj jobs, each told its share
# A launcher hands its command line to a shell, so the arguments travel in a file.
# shellcheck disable=SC2086,SC2154  # $cmd and $nj are the step's options, and $cmd has several words
run_job() {
  save_arguments "$@"
  show_log "$1.log" $cmd "$1.log" env "CROSSDIAR_TENSORBOARD=${1%/*}/tensorboard" "${program[@]}" "@$1.args"
}

# shellcheck disable=SC2086,SC2154
run_jobs() {
  local job index=JOB
  while [[ $1 == *$index* ]]; do index+=_; done # launchers replace the word wherever it stands
  save_arguments "$@"
  show_log "$1.1.log" $cmd "$index=1:$nj" "$1.$index.log" crossdiar "@$1.args" --job "$index/$nj" || {
    for ((job = 2; job <= nj; job++)); do sed -n '/^#/d; /^crossdiar: error/,$p' "$1.$job.log" >&2 || true; done
    return 1
  }
}
program=(crossdiar)

# The commands that open data folders. A recipe asks Python once, for all its steps.
data_commands() {
  echo "${CROSSDIAR_DATA_COMMANDS:-$(python3 -c 'from crossdiar.cli.main import OPEN_DATA_FOLDERS as names; print(*names)')}"
}

save_arguments() {
  [[ $* != *$'\n'* ]] || die "a path with a line break in it cannot be used: $*"
  local trust='' # a recipe runs the commands in its wav.scp files, as Kaldi's do
  [[ " $(data_commands) " != *" $2 "* ]] || trust=--allow-commands
  printf '%s\n' "$2" ${trust:+"$trust"} "${@:3}" >"$1.args"
}

# show_log LOG COMMAND...: run the command, and pass on what it adds to the log, the launcher's own lines aside.
show_log() {
  local log=$1 follower status=0
  : >"$log"
  {
    local text='' piece last=false
    trap 'last=true' USR1
    while true; do
      local ending=$last
      while IFS= read -r piece; do
        [[ $text$piece == '#'* ]] || printf '%s\n' "$text$piece" >&2
        text=''
      done
      text+=$piece
      if $ending || ! kill -0 $$ 2>/dev/null; then break; fi
      sleep 0.5 >/dev/null 2>&1 &
      wait $! || true
    done
  } <"$log" 9>&- &
  follower=$!
  supervise "${@:2}" || status=$?
  kill -USR1 $follower
  wait $follower || true
  return $status
}

# Make run_job start $num_procs processes on each of $num_nodes nodes.
# shellcheck disable=SC2154
distribute() {
  program=(utils/distributed.sh "$num_nodes" "$num_procs")
  [ "$num_nodes" -eq 1 ] || cmd+=" --nodes $num_nodes"
}
