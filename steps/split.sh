#!/usr/bin/env bash
# Hold a dev set out of a prepared folder: writes OUT/train and, if there are labels enough, OUT/dev.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] DATA OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
data=$1 out=$2

begin_step "$out" --inputs "$data"
run_job "$out/log/split" split "$data" "$out"
finish_step "$out"
