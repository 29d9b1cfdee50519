#!/usr/bin/env bash
# Adapt a model to the target domain, by any method of `crossdiar adapt`. A run that was stopped goes on.
. utils/step.sh

cmd=run.pl
num_nodes=1
num_procs=1
method=dann # or another of adapt's, or dann-control: DANN's batches with lambda 0
labels=auto # or none, to ignore the target's labels
source=     # what the model was pre-trained on; DANN needs it
dev=
checked=false # have dann and finetune tuned and checked by adapt, as the other methods always are
help_message="usage: $0 [--cmd LAUNCHER] [--num-nodes N] [--num-procs N] [--method NAME]
  [--labels none] [--source DIR] [--dev DIR] [--checked true] CONFIG MODEL TARGET OUT"
. utils/parse_options.sh
[ $# -eq 4 ] || die "$help_message"
config=$1 model=$2 target=$3 out=$4

[[ $method == *dann* ]] || source=
# The trained model is kept whatever adapt's check says of it, as the report is there to compare.
options=(--no-tuning) record=(--sections adaptation --inputs "$model" "$target" "$source")
if [[ $method =~ ^(dann|dann-control|finetune)$ && $checked == false ]]; then
  distribute
else
  options=(--always-keep)
  record=(--sections adaptation target_audio decoding linking scoring --inputs "$model" "$target" "$source" "$dev")
fi
[[ $method != *adapters* ]] || options+=(--domain target)
[[ $method != dann-control ]] || options+=(--set adaptation.domain_weight=0)
[[ $method == *dann* ]] || record+=(--without-dann)

begin_step "$out" --config "$config" "${record[@]}" --options="$method $labels"
run_job "$out/log/adapt" adapt --config "$config" --method "${method%-control}" --labels "$labels" --model "$model" \
  --target "$target" ${source:+--source "$source"} ${dev:+--dev "$dev"} "${options[@]}" --out "$out" --overwrite
finish_step "$out"
