#!/usr/bin/env bash
# CALLHOME with its key from OpenSLR 10: writes OUT/callhome{1,2} and OUT/callhome{1,2}_spk{2,3}.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] LDC2001S97 KEY OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
corpus=$1 key=$2 out=$3

begin_step "$out" --inputs "$corpus" "$key" --options="$corpus"
run_job "$out/log/callhome" corpus callhome "$corpus" "$key" "$out"
finish_step "$out"
