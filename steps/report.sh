#!/usr/bin/env bash
# Score every system on every set: prints the table, and writes results.json and report.html in EXP.
. utils/step.sh

cmd=run.pl
systems=
sets=
dscore= # a checkout of dscore, which must then agree
help_message="usage: $0 [--cmd LAUNCHER] [--dscore DIR] --systems 'NAME...' --sets 'NAME...' EXP"
. utils/parse_options.sh
[[ $# -eq 1 && -n $systems && -n $sets ]] || die "$help_message"
exp=$1 out=$1/report
read -ra system_names <<<"$systems"
read -ra set_names <<<"$sets"

publish() {
  for file in results.json report.html; do cp "$out/$file" "$exp/.$file" && mv "$exp/.$file" "$exp/$file"; done
  cat "$out/table.txt"
}

when_up_to_date=publish begin_step "$out" --config "$exp/conf/config.yaml" --sections scoring \
  --inputs "$exp/diarize" "$exp/fbank" "$dscore" --options="$systems $sets"
run_job "$out/log/report" report "$exp" --out "$out" --systems "${system_names[@]}" --sets "${set_names[@]}" \
  ${dscore:+--dscore "$dscore"}
finish_step "$out"
publish
