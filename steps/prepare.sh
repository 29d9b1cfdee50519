#!/usr/bin/env bash
# Check recordings and their labels, and write them as a Kaldi data folder.
. utils/step.sh

cmd=run.pl
need_labels=false
help_message="usage: $0 [--cmd LAUNCHER] [--need-labels true] CONFIG SOURCE OUT"
. utils/parse_options.sh
[ $# -eq 3 ] || die "$help_message"
config=$1 source=$2 out=$3

# The path counts too: wav.scp points into it.
begin_step "$out" --inputs "$source" --options="$need_labels $source"
options=(--config "$config")
if $need_labels; then options+=(--need-labels); fi
run_job "$out/log/prepare" prepare "${options[@]}" "$source" "$out"
finish_step "$out"
