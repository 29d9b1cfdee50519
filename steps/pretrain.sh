#!/usr/bin/env bash
# Train BSAC-EEND on simulated mixtures. A run that was stopped goes on from its last checkpoint.
. utils/step.sh

cmd=run.pl
num_nodes=1
num_procs=1
dev=
model= # to start from
help_message="usage: $0 [--cmd LAUNCHER] [--num-nodes N] [--num-procs N] [--dev DIR] [--model DIR]
  CONFIG SOURCE OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
config=$1 source=$2 out=$3

begin_step "$out" --config "$config" --sections features model training --inputs "$source" "$model"
distribute
run_job "$out/log/pretrain" pretrain --config "$config" --source "$source" ${dev:+--dev "$dev"} \
  ${model:+--model "$model"} --out "$out" --overwrite
finish_step "$out"
