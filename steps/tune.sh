#!/usr/bin/env bash
# Choose a model's decoding settings on a dev set. OUT is the model with those settings.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] CONFIG MODEL DEV OUT"
. utils/parse_options.sh
[ $# -eq 4 ] || die "$help_message"
config=$1 model=$2 dev=$3 out=$4

begin_step "$out" --config "$config" --sections decoding scoring --inputs "$model" "$dev"
run_job "$out/log/tune" tune --config "$config" --set compute.device=cpu --model "$model" --dev "$dev" --out "$out"
finish_step "$out"
