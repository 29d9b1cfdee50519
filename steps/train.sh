#!/usr/bin/env bash
# Train a part of a speaker model. A run that was stopped goes on from its last checkpoint.
. utils/step.sh

cmd=run.pl
num_nodes=1
num_procs=1
model=   # to start from
domains= # the data folder that the bank was packed from, with its utt2domain
noise=   # banks, for augmentation
sounds=
rirs=
setting= # KEY=VALUE, laid over the config
help_message="usage: $0 [--cmd LAUNCHER] [--num-nodes N] [--num-procs N] [--model DIR] [--domains DIR]
  [--noise BANK] [--sounds BANK] [--rirs BANK] [--setting KEY=VALUE]
  CONFIG (backbone|classifier|adapters|control|means) SPEECH_BANK OUT"
. utils/parse_options.sh
[ $# -eq 4 ] || die "$help_message"
config=$1 part=$2 speech=$3 out=$4

case $part in
  backbone) sections=(features verification.model verification.training) ;;
  control) sections=(verification.adapter_training verification.control_learning_rate) ;;
  classifier) sections=(verification.classifier verification.classifier_training) ;;
  *) sections=(verification.adapters verification.adapter_training) ;;
esac
begin_step "$out" --config "$config" --sections "${sections[@]}" --options="$part $setting" \
  --inputs "$speech" "$model" "${domains:+$domains/utt2domain}" "$noise" "$sounds" "$rirs"
[ "$part" = means ] || distribute
run_job "$out/log/train" train "$part" --config "$config" ${setting:+--set "$setting"} --speech "$speech" \
  ${model:+--model "$model"} ${domains:+--domains "$domains"} ${noise:+--noise "$noise"} \
  ${sounds:+--sounds "$sounds"} ${rirs:+--rirs "$rirs"} --out "$out" --overwrite
finish_step "$out"
