#!/usr/bin/env bash
# Extract a data folder's embeddings into OUT/embeddings.ark. A model with a domain classifier also leaves its guesses.
. utils/step.sh

cmd=run.pl
nj=1
domains=known # or predicted, to ignore the folder's utt2domain
help_message="usage: $0 [--cmd LAUNCHER] [--nj N] [--domains known|predicted] MODEL DATA OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
model=$1 data=$2 out=$3

begin_step "$out" --inputs "$model" "$data" --options="$domains$(model_name "$model")"
arguments=("$data" --output "$out/embeddings.ark" --guesses "$out/utt2domain" --overwrite)
# A trial list needs every utterance, however noisy.
run_jobs "$out/log/embed" embed --assume-speech --device "$(job_device)" --model "$model" --domains "$domains" \
  "${arguments[@]}"
crossdiar embed --join "$nj" "${arguments[@]}"
finish_step "$out"
