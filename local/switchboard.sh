#!/usr/bin/env bash
# Switchboard-2 and Switchboard Cellular as source speech. Each release is a folder named by its catalogue number.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] RELEASE... OUT"
. utils/parse_options.sh
[ $# -ge 2 ] || die "$help_message"
releases=("${@:1:$#-1}") out=${!#}

begin_step "$out" --inputs "${releases[@]}" --options="${releases[*]}"
run_job "$out/log/switchboard" corpus switchboard "${releases[@]}" "$out"
finish_step "$out"
