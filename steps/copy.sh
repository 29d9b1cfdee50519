#!/usr/bin/env bash
# Write a model as a folder. It runs here and not through --cmd: the nodes of a cluster may have no network.
. utils/step.sh

# shellcheck disable=SC2034  # every step takes it
cmd=run.pl
settings= # a config, whose decoding and linking take the place of the model's
help_message="usage: $0 [--settings CONFIG] (large|included|MODEL) OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
model=$1 out=$2

begin_step "$out" ${settings:+--config "$settings" --sections decoding linking} --inputs "$model" --options="$(model_name "$model")"
supervise crossdiar copy ${settings:+--config "$settings"} --model "$model" --out "$out" --overwrite
finish_step "$out"
