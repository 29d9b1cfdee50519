#!/usr/bin/env bash
# Choose a model's decoding settings on dev sets. OUT is the model with those settings.
. utils/step.sh

cmd=run.pl
own_settings=false # start from the model's settings, and not from the config's
help_message="usage: $0 [--cmd LAUNCHER] [--own-settings true] CONFIG MODEL DEV... OUT"
. utils/parse_options.sh
[ $# -ge 4 ] || die "$help_message"
config=$1 model=$2 devs=("${@:3:$#-3}") out=${!#}

sections=(decoding scoring)
if [ ! -d "$model" ] || grep -qx 'linking:' "$model/config.yaml"; then sections+=(linking); fi # only with an embedding
begin_step "$out" --config "$config" --sections "${sections[@]}" --inputs "$model" "${devs[@]}" \
  --options="$(if $own_settings; then echo own; fi)"
if $own_settings; then
  crossdiar configure --config "$config" --model "$model" "$out/log/config.yaml"
  config=$out/log/config.yaml
fi
run_job "$out/log/tune" tune --config "$config" --set compute.device=cpu --model "$model" --out "$out" --overwrite \
  --dev "${devs[@]}"
finish_step "$out"
