#!/usr/bin/env bash
# Plan a set of mixtures. No audio is written.
. utils/step.sh

cmd=run.pl
size=train         # which of the config's mixture counts
section=simulation # or target_simulation
noise=             # banks
sounds=
rirs=
devices=
turns= # an RTTM of real conversations, for SC
help_message="usage: $0 [--cmd LAUNCHER] [--size NAME] [--section NAME] [--noise BANK] [--sounds BANK]
  [--rirs BANK] [--devices BANK] [--turns RTTM] CONFIG SPEECH_BANK OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
config=$1 speech=$2 out=$3

sections=("$section" "mixtures.$size" model.num_speakers)
[ "$size" != train ] || sections+=(mixtures.train_hours)
begin_step "$out" --config "$config" --sections "${sections[@]}" \
  --inputs "$speech" "$noise" "$rirs" "$devices" "$turns" "$sounds"
run_job "$out/log/simulate" simulate --config "$config" --size "$size" --section "$section" --speech "$speech" \
  ${noise:+--noise "$noise"} ${sounds:+--sounds "$sounds"} ${rirs:+--rirs "$rirs"} \
  ${devices:+--devices "$devices"} ${turns:+--turns "$turns"} "$out"
finish_step "$out"
