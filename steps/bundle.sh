#!/usr/bin/env bash
# Join an EEND and a speaker model into one model, which links speakers over windows.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] CONFIG EEND EMBEDDING OUT"
. utils/parse_options.sh
[ $# -eq 4 ] || die "$help_message"
config=$1 model=$2 embedding=$3 out=$4

begin_step "$out" --config "$config" --sections decoding linking --inputs "$model" "$embedding"
run_job "$out/log/bundle" bundle --config "$config" --model "$model" --embedding "$embedding" --out "$out" --overwrite
finish_step "$out"
