#!/usr/bin/env bash
# Diarize a data folder. OUT gets the rttm, and a copy of the config of the model that made it.
. utils/step.sh

cmd=run.pl
nj=1
help_message="usage: $0 [--cmd LAUNCHER] [--nj N] (large|included|MODEL) DATA OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
model=$1 data=$2 out=$3

begin_step "$out" --inputs "$model" "$data" --options="$(model_name "$model")"
if [ -n "$(model_name "$model")" ]; then # fetched here and once, as the nodes of a cluster may have no network
  supervise crossdiar copy --model "$model" --out "$out/log/model" --overwrite
  model=$out/log/model
fi
run_jobs "$out/log/diarize" diarize --device "$(job_device)" --model "$model" "$data" --output "$out/rttm" --overwrite
for ((job = 1; job <= nj; job++)); do cat "$out/rttm.$job" && rm "$out/rttm.$job"; done >"$out/.rttm"
mv "$out/.rttm" "$out/rttm"
cp "$model/config.yaml" "$out/config.yaml"
finish_step "$out"
