#!/usr/bin/env bash
# The simulated room responses of OpenSLR 26 or 28.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] SIMULATED_RIRS OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
corpus=$1 out=$2

begin_step "$out" --inputs "$corpus" --options="$corpus"
run_job "$out/log/rirs" corpus rirs "$corpus" "$out"
finish_step "$out"
