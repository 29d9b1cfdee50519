#!/usr/bin/env bash
# Make the demo's corpus: synthetic speakers for training, adaptation and testing, and the target's noises and rooms.
. utils/step.sh

cmd=run.pl
nj=1
help_message="usage: $0 [--cmd LAUNCHER] [--nj N] OUT"
. utils/parse_options.sh
[ $# -eq 1 ] || die "$help_message"
out=$1

begin_step "$out"
run_jobs "$out/log/voices" voices "$out"
finish_step "$out"
