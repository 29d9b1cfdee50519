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
cache=   # a folder for cached crops
clean=   # with a cache: the bank that gives each speaker's centre
setting= # KEY=VALUE, laid over the config
help_message="usage: $0 [--cmd LAUNCHER] [--num-nodes N] [--num-procs N] [--model MODEL] [--domains DIR]
  [--noise BANK] [--sounds BANK] [--rirs BANK] [--cache DIR] [--clean BANK] [--setting KEY=VALUE]
  CONFIG (backbone|classifier|adapters|control|means|transform) SPEECH_BANK OUT"
. utils/parse_options.sh
[ $# -eq 4 ] || die "$help_message"
config=$1 part=$2 speech=$3 out=$4

case $part in
  backbone) sections=(features verification.model verification.training) ;;
  control) sections=(verification.adapter_training verification.control_learning_rate) ;;
  classifier) sections=(verification.classifier verification.classifier_training) ;;
  *) sections=(verification.adapters verification.adapter_training) ;;
esac
[ -z "$cache" ] || sections+=(verification.cache)
begin_step "$out" --config "$config" --sections "${sections[@]}" --options="$part $setting$(model_name "$model")" \
  --inputs "$speech" "$model" "${domains:+$domains/utt2domain}" "$noise" "$sounds" "$rirs" ${clean:+"$clean"}
[[ $part == means || $part == transform ]] || distribute
run_job "$out/log/train" train "$part" --config "$config" ${setting:+--set "$setting"} --speech "$speech" \
  ${model:+--model "$model"} ${domains:+--domains "$domains"} ${noise:+--noise "$noise"} \
  ${sounds:+--sounds "$sounds"} ${rirs:+--rirs "$rirs"} ${cache:+--cache "$cache"} ${clean:+--clean "$clean"} \
  --out "$out" --overwrite
finish_step "$out"
