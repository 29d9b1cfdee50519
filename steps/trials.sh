#!/usr/bin/env bash
# Check a dev or test folder's trial lists, or make lists from its speakers.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] CONFIG DATA OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
config=$1 data=$2 out=$3

begin_step "$out" --config "$config" --sections verification.domains.most_trials --inputs "$data"
run_job "$out/log/trials" trials --config "$config" "$data" "$out"
finish_step "$out"
