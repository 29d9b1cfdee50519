#!/usr/bin/env bash
# The stages of the recipe. Each egs/*/run.sh sets values and then sources this file; run bare, it is the demo.
# shellcheck disable=SC2034  # options are read by name
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if ! declare -F set_values >/dev/null; then
  [[ " $* " == *" --speech"[\ =]* || " $* " == *" --model"[\ =]* && " $* " == *" --target"[\ =]* ]] &&
    exec "$root/egs/custom/run.sh" "$@"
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
  --model large|included|DIR  start from this model, and skip pre-training
  --method 'NAME...'          methods of \`crossdiar adapt\`, each to make a system; default: 'finetune dann'.
                              dann-control is DANN with lambda 0, which shows what the reversed gradient adds
  --set KEY=VALUE             one setting, such as adaptation.domain_weight=0.1; may be repeated
  --tag NAME                  keep this run beside the folder's others, share their finished steps, and compare them
  --compare 'TAG...'          report only on these other runs
  --rttm NAME=PATH            an outside system for the report; may be repeated
  --num-speakers N, --train-config YAML, --labels none
  --nj N, --cmd LAUNCHER, --train-cmd LAUNCHER, --num-procs N, --num-nodes N
docs/recipe.md has every option."

stage=0 stop_stage=6 _last_stage=6 exp=''
speech='' dev_speech='' test_speech='' noise='' sounds='' rirs='' devices='' turns=''
target='' dev='' test=''
target_speech='' target_noise='' target_rirs='' target_devices='' # to simulate the target domain instead
num_speakers='' train_config='' labels=auto
model='' method='' set=() tag='' compare='' rttm=()
shared=''  # a folder for the corpora and the banks, which runs with the same sources can use one after another
store=none # or audio or features: write the training mixtures out, instead of rendering them during training
dscore=''  # a checkout of dscore, to check the scores against; default: DSCORE in path.sh
nj='' num_procs=1 num_nodes=1

_configs=() _settings=()
_paths=(exp shared speech dev_speech test_speech noise sounds rirs devices turns target dev train_config dscore
  target_speech target_noise target_rirs target_devices)
. "$root/cmd.sh"
set_values
. "$root/utils/parse_options.sh"
. "$root/utils/diarization.sh"
. "$root/utils/recipe.sh" # checks the options, makes paths absolute, enters the checkout and sets it up
. "$root/utils/tags.sh"

banks=${shared:=$exp}/banks plans=$exp/plans data=$exp/data fbank=$exp/fbank models=$exp/models
config=$exp/conf/config${tag:+@$tag}.yaml
check_names
write_config "$config" "$model"

enter_stage 0 "check the data, and find speech in the source recordings"
prepare_corpora
needs_source || speech=''
name_tests
if [ -n "$target" ]; then
  step prepare "$config" "$target" "$data/target"
  [ -f "$(placed "$data/target")/rttm" ] || without_labels
fi
if [ -n "$dev" ]; then step prepare --need-labels true "$config" "$dev" "$data/target-dev"; fi
for i in ${tests[@]+"${!tests[@]}"}; do step prepare "$config" "${tests[i]}" "$data/${test_names[i]}"; done
if [ -n "$speech$dev_speech$test_speech$target_speech" ]; then
  if [ -z "$noise" ]; then noise=$shared/generated/noises && step generate "$config" noises "$noise"; fi
  if [ -z "$rirs" ]; then rirs=$shared/generated/rooms && step generate --count 500 "$config" rooms "$rirs"; fi
  pack noise noise sounds target_noise
  pack responses rirs devices target_rirs target_devices
  pack speech dev_speech test_speech target_speech
fi
if [ -n "$speech" ]; then step pack --nj "$nj" --perturb true "$config" speech "$speech" "$banks/speech"; fi

enter_stage 1 "simulate conversations"
source_domain=(--turns "$turns" --noise "$banks/noise" --sounds "$(bank sounds)" --rirs "$banks/rirs"
  --devices "$(bank devices)")
train=${speech:+$plans/train} source_dev=$speech$dev_speech
if [ -n "$train" ]; then step simulate "${source_domain[@]}" "$config" "$banks/speech" "$train"; fi
if [ -n "$source_dev" ]; then simulate_set source-dev dev "$(bank dev_speech speech)" "${source_domain[@]}"; fi
if [ -n "$test_speech" ]; then simulate_set source-test test "$banks/test_speech" "${source_domain[@]}"; fi
if [ -n "$target_speech" ]; then
  target_domain=(--section target_simulation --turns "$turns" --noise "$(bank target_noise noise)"
    --sounds "$(bank sounds)" --rirs "$(bank target_rirs rirs)" --devices "$(bank target_devices)")
  simulate_set target target "$banks/target_speech" "${target_domain[@]}"
  if [ -n "$test_speech" ]; then simulate_set target-test test "$banks/test_speech" "${target_domain[@]}"; fi
fi
if [[ -n $train && $store == audio ]]; then step render --nj "$nj" "$train" "$data/train" && train=$data/train; fi

enter_stage 2 "extract Fbank features"
target_train=$data/target target_dev=${dev:+$data/target-dev}
if [[ -z $dev && $labels != none ]]; then
  step split "$data/target" "$data/target-split"
  target_train=$data/target-split/train
  if [ -f "$(placed "$data/target-split")/dev/wav.scp" ]; then target_dev=$data/target-split/dev; fi
fi
step fbank --nj "$nj" "$config" "$target_train" "$fbank/target"
if [ -n "$target_dev" ]; then step fbank --nj "$nj" "$config" "$target_dev" "$fbank/target-dev"; fi
for set in ${source_dev:+source-dev} ${test_speech:+source-test} ${test_names[@]+"${test_names[@]}"}; do
  step fbank --nj "$nj" "$config" "$data/$set" "$fbank/$set"
done
if [[ -n $train && $store != none ]]; then step fbank --nj "$nj" "$config" "$train" "$fbank/train" && train=$fbank/train; fi
for set in ${test_names[@]+"${test_names[@]}"}; do echo "$set"; done >"$exp/conf/test_sets${tag:+@$tag}"

enter_stage 3 "pre-train BSAC-EEND, or take the model that was given"
if [ -n "$model" ]; then
  start=$models/start
  step copy "$model" "$start"
else
  start=$models/pretrained
  train_step pretrain --dev "$fbank/source-dev" "$config" "$train" "$start"
fi

enter_stage 4 "adapt to the target domain"
checked=false # with no dev set, only adapt's own check can rank the methods. It needs a single process
if [[ -z $target_dev && -n $method$model ]] && ((num_procs * num_nodes == 1)); then checked=true; fi
for i in "${!methods[@]}"; do
  train_step adapt --method "${methods[i]}" --labels "$labels" --checked $checked --source "$train" \
    --dev "${target_dev:+$fbank/target-dev}" "$config" "$start" "$fbank/target" "$models/${systems[i]}"
done

enter_stage 5 "tune on the dev sets, and diarize"
source_sets=(${dev_speech:+source-dev} ${test_speech:+source-test})
target_sets=(${test_names[@]+"${test_names[@]}"})
if [ ${#target_sets[@]} -eq 0 ]; then # with no test set, the dev sets are all there is to show
  source_sets=(${source_dev:+source-dev} ${test_speech:+source-test})
  target_sets=(${target_dev:+target-dev})
fi
decode pretrained pretrain "$start"
for i in "${!methods[@]}"; do decode "${systems[i]}" "${methods[i]}" "$models/${systems[i]}"; done
if [[ -n $target && " ${systems[*]} " == *" adapted "* ]]; then
  step diarize --nj "$nj" "$exp/tuned/adapted/target" "$data/target" "$exp/diarize/adapted/target"
fi
enter_run ${source_sets[@]+"${source_sets[@]}"} ${target_sets[@]+"${target_sets[@]}"}

enter_stage 6 "choose the best system, score and report"
link_best
if [ -n "$target" ]; then run_step diarize --nj "$nj" "$exp/tuned/$best" "$(placed "$data/target")" "$exp/diarize/$best"; fi
run_step report --dscore "$dscore" --scoring "$config" --tags "${compared[*]:-}" ${rttm[@]+"${rttm[@]/#/--rttm=}"} "$exp"
printf '\nReport: %s\n' "$exp/report.html" >&2
if [ -n "$target" ]; then printf "The target's turns: %s\n" "$exp/diarize/$best/rttm" >&2; fi
printf 'Best model: %s, which is tuned/%s\n' "$exp/tuned/best" "$best" >&2
