#!/usr/bin/env bash
# One part of LibriSpeech, such as train-clean-100, as source speech: writes OUT/PART.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] LIBRISPEECH PART OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
corpus=$1 part=$2 out=$3

[ -d "$corpus/$part" ] || die "$corpus: has no folder $part"
begin_step "$out" --inputs "$corpus/$part" --options="$corpus/$part"
run_job "$out/log/librispeech" corpus utterances librispeech "$corpus" "$out" "dataset_parts=$part"
finish_step "$out"
