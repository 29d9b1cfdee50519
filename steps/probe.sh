#!/usr/bin/env bash
# Draw both domains' encoder features for each model, and try a new domain classifier on them.
. utils/step.sh

cmd=run.pl
help_message="usage: $0 [--cmd LAUNCHER] SOURCE TARGET MODEL... OUT"
. utils/parse_options.sh
[ $# -ge 4 ] || die "$help_message"
source=$1 target=$2 models=("${@:3:$#-3}") out=${!#}

begin_step "$out" --inputs "$source" "$target" "${models[@]}"
run_job "$out/log/probe" probe --source "$source" --target "$target" --out "$out" "${models[@]}"
finish_step "$out"
