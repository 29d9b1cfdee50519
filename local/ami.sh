#!/usr/bin/env bash
# The AMI meetings: writes OUT/ami-{train,dev,test}.
. utils/step.sh

cmd=run.pl
mic=ihm-mix
help_message="usage: $0 [--cmd LAUNCHER] [--mic ihm-mix|sdm] AMI OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
corpus=$1 out=$2

begin_step "$out" --inputs "$corpus" --options="$mic $corpus"
run_job "$out/log/ami" corpus ami "$mic" "$corpus" "$out"
finish_step "$out"
