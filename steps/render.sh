#!/usr/bin/env bash
# Write planned mixtures out as a Kaldi data folder with WAV files.
. utils/step.sh

cmd=run.pl
nj=1
help_message="usage: $0 [--cmd LAUNCHER] [--nj N] PLANS OUT"
. utils/parse_options.sh
[ $# -eq 2 ] || die "$help_message"
plans=$1 out=$2

begin_step "$out" --inputs "$plans"
run_jobs "$out/log/render" render "$plans" "$out"
crossdiar render --join "$nj" "$plans" "$out"
finish_step "$out"
