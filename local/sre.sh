#!/usr/bin/env bash
# NIST SRE 2004 to 2008 as source speech. Each release is a folder named by its catalogue number.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] SPEAKER_LIST RELEASE... OUT"
. utils/parse_options.sh
[ $# -ge 3 ] || die "$help_message"
speaker_list=$1 releases=("${@:2:$#-2}") out=${!#}

begin_step "$out" --inputs "$speaker_list" "${releases[@]}" --options="${releases[*]}"
run_job "$out/log/sre" corpus sre "$speaker_list" "${releases[@]}" "$out"
finish_step "$out"
