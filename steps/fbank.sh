#!/usr/bin/env bash
# Extract Fbank features from a data folder or from mixture plans. OUT is a data folder with feats.scp.
. utils/step.sh

cmd=run.pl
nj=1
help_message="usage: $0 [--cmd LAUNCHER] [--nj N] CONFIG SOURCE OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
config=$1 source=$2 out=$3

begin_step "$out" --config "$config" --sections features --inputs "$source"
run_jobs "$out/log/fbank" fbank --config "$config" "$source" "$out"
crossdiar fbank --allow-commands --config "$config" --join "$nj" "$source" "$out"
finish_step "$out"
