#!/usr/bin/env bash
# Make the demo's corpus: synthetic speakers for training, adaptation and testing, and the target's noises and rooms.
. utils/step.sh

cmd=run.pl
nj=1
sessions= # of each target and test speaker; one unless given
help_message="usage: $0 [--cmd LAUNCHER] [--nj N] [--sessions N] OUT"
. utils/parse_options.sh
[ $# -eq 1 ] || die "$help_message"
out=$1

begin_step "$out" --options="$sessions"
run_jobs "$out/log/voices" voices ${sessions:+--sessions "$sessions"} "$out"
finish_step "$out"
