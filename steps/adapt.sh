#!/usr/bin/env bash
# Adapt a model to the target domain, by DANN or by plain fine-tuning. A run that was stopped goes on.
. utils/step.sh

cmd=run.pl
num_nodes=1
num_procs=1
method=dann
labels=auto # or none, to ignore the target's labels
source=     # what the model was pre-trained on; DANN needs it
dev=
help_message="usage: $0 [--cmd LAUNCHER] [--num-nodes N] [--num-procs N] [--method dann|finetune]
  [--labels none] [--source DIR] [--dev DIR] CONFIG MODEL TARGET OUT"
. utils/parse_options.sh
[ $# -eq 4 ] || die "$help_message"
config=$1 model=$2 target=$3 out=$4

begin_step "$out" --config "$config" --sections adaptation --inputs "$model" "$target" "$source" \
  --options="$method $labels"
distribute
run_job "$out/log/adapt" adapt --config "$config" --method "$method" --labels "$labels" --model "$model" \
  --target "$target" ${source:+--source "$source"} ${dev:+--dev "$dev"} --no-tuning --out "$out" --overwrite
finish_step "$out"
