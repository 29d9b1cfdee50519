#!/usr/bin/env bash
# Join folders of source speech into one.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] FOLDER... OUT"
. utils/parse_options.sh
[ $# -ge 2 ] || die "$help_message"
folders=("${@:1:$#-1}") out=${!#}

begin_step "$out" --inputs "${folders[@]}"
run_job "$out/log/combine" corpus combine "${folders[@]}" "$out"
finish_step "$out"
