#!/usr/bin/env bash
# Generate responses or noises.
. utils/step.sh

cmd=run.pl
count=100
speech= # to cut pauses from
help_message="usage: $0 [--cmd LAUNCHER] [--count N] [--speech DIR]
  CONFIG (rooms|devices|noises|sounds|pauses) OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
config=$1 kind=$2 out=$3

begin_step "$out" --config "$config" --sections features.sample_rate --inputs "$speech" --options="$kind $count"
run_job "$out/log/generate" generate --config "$config" --count "$count" ${speech:+--speech "$speech"} "$kind" "$out"
finish_step "$out"
