#!/usr/bin/env bash
# Score each system's embeddings on each trial list, and print the table. It is quick, and so is never skipped.
. utils/step.sh

cmd=run.pl
sets='test'
cohort=false
main= # a system to set against each of the others
help_message="usage: $0 [--cmd LAUNCHER] [--sets 'SET...'] [--cohort true] [--main SYSTEM]
  EXP SYSTEM MODEL [SYSTEM MODEL]..."
. utils/parse_options.sh
[[ $# -ge 3 && $(($# % 2)) -eq 1 ]] || die "$help_message"
exp=$1

read -ra options <<<"--sets $sets"
if $cohort; then options+=(--cohort); fi
[ -z "$main" ] || options+=(--main "$main")
while [ $# -gt 1 ]; do options+=(--system "$2" "$3") && shift 2; done
withdraw_results
mkdir -p "$exp/det/log"
run_job "$exp/det/log/evaluate" evaluate "$exp" "${options[@]}"
cat "$exp/results.md"
