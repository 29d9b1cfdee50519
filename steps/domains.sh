#!/usr/bin/env bash
# Simulate verification domains from clean speech, as a data folder with an utt2domain.
. utils/step.sh

cmd=run.pl
target_rirs= # banks for the unseen domain
target_noise=
help_message="usage: $0 [--cmd LAUNCHER] [--target-rirs BANK] [--target-noise BANK]
  CONFIG (training|trials) SPEECH_BANK DEVICES_BANK RIRS_BANK NOISE_BANK OUT"
. utils/parse_options.sh
[ $# -eq 7 ] || die "$help_message"
config=$1 purpose=$2 speech=$3 devices=$4 rirs=$5 noise=$6 out=$7

begin_step "$out" --config "$config" --sections verification.domains --options="$purpose" \
  --inputs "$speech" "$devices" "$rirs" "$noise" "$target_rirs" "$target_noise"
run_job "$out/log/domains" domains --config "$config" --speech "$speech" --devices "$devices" --rirs "$rirs" \
  --noise "$noise" ${target_rirs:+--target-rirs "$target_rirs"} ${target_noise:+--target-noise "$target_noise"} \
  "$purpose" "$out"
finish_step "$out"
