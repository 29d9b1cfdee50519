#!/usr/bin/env bash
# MUSAN's background noises.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] MUSAN OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
corpus=$1 out=$2

begin_step "$out" --inputs "$corpus" --options="$corpus"
run_job "$out/log/musan" corpus musan "$corpus" "$out"
finish_step "$out"
