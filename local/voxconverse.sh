#!/usr/bin/env bash
# VoxConverse, and a pattern for any corpus that lhotse knows: writes OUT/dev and OUT/test.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] VOXCONVERSE OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
corpus=$1 out=$2

begin_step "$out" --inputs "$corpus" --options="$corpus"
run_job "$out/log/voxconverse" corpus conversations voxconverse "$corpus" "$out"
finish_step "$out"
