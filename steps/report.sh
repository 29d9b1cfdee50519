#!/usr/bin/env bash
# Score every system on every set: prints the table, and writes report.html and results.json, .csv and .tex in EXP.
. utils/step.sh

cmd=run.pl
systems= # with sets, in place of the folder's runs
sets=
tags=    # only these runs
rttm=()  # outside systems
scoring= # the config with the scoring rule
dscore=  # a checkout of dscore, which must then agree
help_message="usage: $0 [--cmd LAUNCHER] [--dscore DIR] [--scoring CONFIG] [--rttm NAME=PATH]...
  [--tags 'TAG...' | --systems 'NAME...' --sets 'NAME...'] EXP"
. utils/parse_options.sh
[ $# -eq 1 ] || die "$help_message"
exp=$1 out=$1/report
read -ra options <<<"${systems:+--systems $systems} ${sets:+--sets $sets} ${tags:+--tags $tags}"
options+=(--config "${scoring:=$exp/conf/config.yaml}" ${dscore:+--dscore "$dscore"})
outside=()
for system in ${rttm[@]+"${rttm[@]}"}; do options+=("--rttm=$system") outside+=("${system#*=}"); done

publish() {
  cat "$out/table.txt"
  crossdiar record publish "$exp"
}

when_up_to_date=publish begin_step "$out" --config "$scoring" --sections scoring --options="${options[*]}" \
  --inputs "$exp/diarize" "$exp/fbank" "$exp/runs" "${dscore:+$dscore/score.py}" ${outside[@]+"${outside[@]}"}
run_job "$out/log/report" report "$exp" --out "$out" "${options[@]}"
finish_step "$out"
publish
