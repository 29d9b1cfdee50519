#!/usr/bin/env bash
# Choose a model's decoding settings on dev sets. OUT is the model with those settings.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] CONFIG MODEL DEV... OUT"
. utils/parse_options.sh
[ $# -ge 4 ] || die "$help_message"
config=$1 model=$2 devs=("${@:3:$#-3}") out=${!#}

begin_step "$out" --config "$config" --sections decoding linking scoring --inputs "$model" "${devs[@]}"
run_job "$out/log/tune" tune --config "$config" --set compute.device=cpu --model "$model" --out "$out" --overwrite \
  --dev "${devs[@]}"
finish_step "$out"
