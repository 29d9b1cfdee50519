#!/usr/bin/env bash
# Download a corpus into FOLDER with lhotse's RECIPE. OUT keeps only the log, and the record that it is done.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] RECIPE FOLDER OUT [KEY=VALUE...]"
. utils/parse_options.sh
[ $# -ge 3 ] || die "$help_message"
recipe=$1 folder=$2 out=$3

begin_step "$out" --options="$recipe $folder ${*:4}"
run_job "$out/log/download" corpus download "$recipe" "$folder" "${@:4}"
finish_step "$out"
