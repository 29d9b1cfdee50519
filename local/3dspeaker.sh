#!/usr/bin/env bash
# 3D-Speaker: writes OUT/train and OUT/test, with their domains and the three trial lists.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] 3D_SPEAKER OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
corpus=$1 out=$2

begin_step "$out" --inputs "$corpus" --options="$corpus"
run_job "$out/log/3dspeaker" corpus 3d-speaker "$corpus" "$out"
finish_step "$out"
