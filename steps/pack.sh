#!/usr/bin/env bash
# Decode speech, noises or responses into a bank. Speech with no segments goes through speech detection.
. utils/step.sh

cmd=run.pl
nj=1
perturb=false # also store the speech at other speeds
also=         # more noises or responses
help_message="usage: $0 [--cmd LAUNCHER] [--nj N] [--perturb true] [--also DIR]
  CONFIG (speech|noise|responses) SOURCE OUT"
. utils/parse_options.sh
[ $# -eq 4 ] || die "$help_message"
config=$1 kind=$2 source=$3 out=$4

options=(--config "$config" ${also:+--also "$also"}) sections=(features.sample_rate)
if $perturb; then options+=(--perturb) sections+=(source); fi
begin_step "$out" --config "$config" --sections "${sections[@]}" --inputs "$source" "$also" --options="$kind"
run_jobs "$out/log/pack" pack "${options[@]}" "$kind" "$source" "$out"
finish_step "$out"
