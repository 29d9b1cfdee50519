#!/usr/bin/env bash
# The stages of the recipe. Each egs/*/run.sh sets values and then sources this file; run bare, it is the demo.
# shellcheck disable=SC2034  # options are read by name
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if ! declare -F set_values >/dev/null; then
  [[ " $* " == *" --speech"[\ =]* ]] && exec "$root/egs/custom/run.sh" "$@"
  exec "$root/egs/demo/run.sh" "$@"
fi

help_message="usage: $0 [options]
  --stage N, --stop-stage N   0 data, 1 simulation, 2 features, 3 pre-training, 4 adaptation, 5 diarization, 6 report
  --exp DIR                   where everything is written
  --speech DIR                recordings of single speakers, to simulate conversations from
  --target DIR                recordings of your domain, with labels or without
  --dev DIR, --test 'DIR...'  labelled recordings of your domain, to tune on and to score
  --dev-speech DIR, --test-speech DIR   other speakers, for simulated dev and test sets
  --noise DIR, --rirs DIR     noises and room responses; generated if not given
  --turns RTTM                real turn-taking: with it the simulation is SC, and without it SM
  --num-speakers N, --train-config YAML, --labels none
  --nj N, --cmd LAUNCHER, --train-cmd LAUNCHER, --num-procs N, --num-nodes N
docs/recipe.md has every option."

stage=0 stop_stage=6 _last_stage=6 exp=''
speech='' dev_speech='' test_speech='' noise='' sounds='' rirs='' devices='' turns=''
target='' dev='' test=''
target_speech='' target_noise='' target_rirs='' target_devices='' # to simulate the target domain instead
num_speakers='' train_config='' labels=auto
shared=''  # a folder for the corpora and the banks, which runs with the same sources can use one after another
store=none # or audio or features: write the training mixtures out, instead of rendering them during training
dscore=''  # a checkout of dscore, to check the scores against
nj='' num_procs=1 num_nodes=1

_configs=() _settings=()
_paths=(exp shared speech dev_speech test_speech noise sounds rirs devices turns target dev train_config dscore
  target_speech target_noise target_rirs target_devices)
. "$root/cmd.sh"
set_values
. "$root/utils/parse_options.sh"
. "$root/utils/diarization.sh"
. "$root/utils/recipe.sh" # checks the options, makes paths absolute, enters the checkout and sets it up

banks=${shared:=$exp}/banks plans=$exp/plans data=$exp/data fbank=$exp/fbank models=$exp/models
config=$exp/conf/config.yaml
write_config "$config"

enter_stage 0 "check the data, and find speech in the source recordings"
prepare_corpora
name_tests
if [ -n "$target" ]; then step prepare "$config" "$target" "$data/target"; fi
if [ -n "$dev" ]; then step prepare --need-labels true "$config" "$dev" "$data/target-dev"; fi
for i in ${tests[@]+"${!tests[@]}"}; do step prepare "$config" "${tests[i]}" "$data/${test_names[i]}"; done
if [ -z "$noise" ]; then noise=$shared/generated/noises && step generate "$config" noises "$noise"; fi
if [ -z "$rirs" ]; then rirs=$shared/generated/rooms && step generate --count 500 "$config" rooms "$rirs"; fi
pack noise noise sounds target_noise
pack responses rirs devices target_rirs target_devices
pack speech dev_speech test_speech target_speech
step pack --nj "$nj" --perturb true "$config" speech "$speech" "$banks/speech"

enter_stage 1 "simulate conversations"
source_domain=(--turns "$turns" --noise "$banks/noise" --sounds "$(bank sounds)" --rirs "$banks/rirs"
  --devices "$(bank devices)")
step simulate "${source_domain[@]}" "$config" "$banks/speech" "$plans/train"
simulate_set source-dev dev "$(bank dev_speech speech)" "${source_domain[@]}"
if [ -n "$test_speech" ]; then simulate_set source-test test "$banks/test_speech" "${source_domain[@]}"; fi
if [ -n "$target_speech" ]; then
  target_domain=(--section target_simulation --turns "$turns" --noise "$(bank target_noise noise)"
    --sounds "$(bank sounds)" --rirs "$(bank target_rirs rirs)" --devices "$(bank target_devices)")
  simulate_set target target "$banks/target_speech" "${target_domain[@]}"
  if [ -n "$test_speech" ]; then simulate_set target-test test "$banks/test_speech" "${target_domain[@]}"; fi
fi
train=$plans/train
if [ "$store" = audio ]; then step render --nj "$nj" "$train" "$data/train" && train=$data/train; fi

enter_stage 2 "extract Fbank features"
target_train=$data/target target_dev=${dev:+$data/target-dev}
if [[ -z $dev && $labels != none ]]; then
  step split "$data/target" "$data/target-split"
  target_train=$data/target-split/train
  if [ -f "$data/target-split/dev/wav.scp" ]; then target_dev=$data/target-split/dev; fi
fi
step fbank --nj "$nj" "$config" "$target_train" "$fbank/target"
if [ -n "$target_dev" ]; then step fbank --nj "$nj" "$config" "$target_dev" "$fbank/target-dev"; fi
for set in source-dev ${test_speech:+source-test} ${test_names[@]+"${test_names[@]}"}; do
  step fbank --nj "$nj" "$config" "$data/$set" "$fbank/$set"
done
if [ "$store" != none ]; then step fbank --nj "$nj" "$config" "$train" "$fbank/train" && train=$fbank/train; fi
for set in ${test_names[@]+"${test_names[@]}"}; do echo "$set"; done >"$exp/conf/test_sets"

enter_stage 3 "pre-train BSAC-EEND"
train_step pretrain --dev "$fbank/source-dev" "$config" "$train" "$models/pretrained"

enter_stage 4 "adapt to the target domain"
systems=(pretrained)
adapt=(--dev "${target_dev:+$fbank/target-dev}" "$config" "$models/pretrained" "$fbank/target")
if [[ $labels != none && -f $fbank/target/rttm ]]; then
  train_step adapt --method finetune "${adapt[@]}" "$models/finetuned"
  systems+=(finetuned)
fi
train_step adapt --method dann --labels "$labels" --source "$train" "${adapt[@]}" "$models/adapted"
systems+=(adapted)

enter_stage 5 "tune on the dev sets, and diarize"
source_sets=(${dev_speech:+source-dev} ${test_speech:+source-test})
target_sets=(${test_names[@]+"${test_names[@]}"})
if [ ${#target_sets[@]} -eq 0 ]; then # with no test set, the dev sets are all there is to show
  source_sets=(source-dev ${test_speech:+source-test})
  target_sets=(${target_dev:+target-dev})
fi
for system in "${systems[@]}"; do
  # Labelling habits differ between domains, so each has its own settings. A target with no dev set takes the source's.
  tuned=$exp/tuned/$system
  step tune "$config" "$models/$system" "$fbank/$([ -n "$target_dev" ] && echo target || echo source)-dev" "$tuned/target"
  if [ ${#source_sets[@]} -gt 0 ]; then step tune "$config" "$models/$system" "$fbank/source-dev" "$tuned/source"; fi
  for set in ${source_sets[@]+"${source_sets[@]}"}; do
    step diarize --nj "$nj" "$tuned/source" "$fbank/$set" "$exp/diarize/$system/$set"
  done
  for set in ${target_sets[@]+"${target_sets[@]}"}; do
    step diarize --nj "$nj" "$tuned/target" "$fbank/$set" "$exp/diarize/$system/$set"
  done
done
if [ -n "$target" ]; then step diarize --nj "$nj" "$exp/tuned/adapted/target" "$data/target" "$exp/diarize/adapted/target"; fi

enter_stage 6 "score and report"
step report --dscore "$dscore" --systems "${systems[*]}" --sets "${source_sets[*]:-} ${target_sets[*]:-}" "$exp"
printf '\nReport: %s\nAdapted model: %s\n' "$exp/report.html" "$exp/tuned/adapted/target" >&2
