#!/usr/bin/env bash
# Speaker verification with multi-level domain adapters. Run bare, it is a demo on synthetic voices.
# shellcheck disable=SC2034  # options are read by name
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

help_message="usage: $0 [options]
  --stage N, --stop-stage N   0 data, 1 speaker model, 2 domain classifier, 3 adapters, 4 embeddings, 5 table
  --exp DIR                   where everything is written
  --corpus DIR                3D-Speaker; or else:
  --speech DIR                speakers to train on, with an utt2domain for those recordings whose domain is known
  --dev DIR, --test DIR       other speakers, with files named trials* or without
  --devices DIR               device responses: simulate the domains from these and the rooms
  --noise DIR, --rirs DIR     noises and room responses; generated if not given
  --target-noise DIR, --target-rirs DIR   those of the simulated domain that is left out of training
  --network tdnn|resnet34     for CPUs, or for GPUs; the latter is the default with --corpus
  --backbone MODEL            large, included, a speaker model's folder or an ONNX file, in place of stage 1
  --systems 'NAME...'         the rows to add to the backbone's: block, embedding, both, both-predicted, shared-code,
                              more-steps, domain-means, transform
  --cache true|false          train them on cached crops; the default with --backbone large
  --cohort DIR                speakers to normalise scores against
  --train-config YAML, --set KEY=VALUE
  --nj N, --cmd LAUNCHER, --train-cmd LAUNCHER, --num-procs N, --num-nodes N
docs/verification.md has the details."

stage=0 stop_stage=5 _last_stage=5 exp=''
corpus='' speech='' dev='' test='' cohort='' network='' backbone='' systems='' cache=''
devices='' noise='' rirs='' target_noise='' target_rirs=''
train_config='' set=() nj='' num_procs=1 num_nodes=1
_paths=(exp corpus speech dev test cohort devices noise rirs target_noise target_rirs train_config)
. "$root/cmd.sh"
. "$root/utils/parse_options.sh"
[[ $backbone == large || $backbone == included ]] || _paths+=(backbone)

check_values() {
  [[ -z $corpus || -z $speech$dev$test$devices ]] || die "--corpus brings its own speech, trials and domains"
  [[ -n $speech && -n $dev$test || -z $speech$dev$test ]] || die "--speech is needed, with --dev or --test; see --help"
  [[ ! $speech -ef $dev && ! $speech -ef $test ]] || die "the speakers of --dev and --test are never trained on"
  [ -z "$corpus" ] || : "${network:=resnet34}" "${exp:=exp/3dspeaker}"
  [[ ${network:=tdnn} =~ ^(tdnn|resnet34)$ ]] || die "--network is tdnn or resnet34, not '$network'"
  _configs=("conf/$network.yaml") _settings=()
  if [ -z "$corpus$speech" ]; then _configs+=(conf/verification_demo.yaml) && : "${exp:=exp/verification-demo}"; fi
  : "${exp:=exp/verification}"
  if [ "$backbone" = large ]; then
    _configs+=(conf/campplus.yaml)
    : "${cache:=true}"
  fi
  [[ ${cache:=false} =~ ^(true|false)$ ]] || die "--cache is true or false, not '$cache'"
  if $cache; then : "${systems:=transform more-steps shared-code both}"; fi
  : "${systems:=block embedding both both-predicted more-steps domain-means}"
  local system known='block|embedding|both|both-predicted|shared-code|more-steps|domain-means|transform'
  for system in $systems; do
    [[ $system =~ ^($known)$ ]] || die "--systems has '$system', which is not one of: ${known//|/, }"
    [ "$system" != transform ] || $cache || die "the system transform needs --cache true"
  done
}
. "$root/utils/recipe.sh" # checks the options, makes paths absolute, enters the checkout and sets it up

banks=$exp/banks data=$exp/data models=$exp/models generated=$exp/generated
config=$exp/conf/config.yaml
write_config "$config"

enter_stage 0 "prepare the speech, its domains and the trials"
if [ -n "$corpus" ]; then
  supervise local/3dspeaker.sh --cmd "$cmd" "$corpus" "$exp/corpus"
  speech=$exp/corpus/train test=$exp/corpus/test
elif [ -z "$speech" ]; then
  supervise local/demo.sh --cmd "$cmd" --nj "$nj" --sessions 2 "$exp/corpus"
  speech=$exp/corpus/speech test=$exp/corpus/test-speech
  : "${target_noise:=$exp/corpus/target-noise}" "${target_rirs:=$exp/corpus/target-rirs}"
  [ -n "$devices" ] || step generate --count 4 "$config" devices "${devices:=$generated/devices}"
fi
[ -n "$noise" ] || step generate "$config" noises "${noise:=$generated/noises}"
[ -n "$rirs" ] || step generate --count 500 "$config" rooms "${rirs:=$generated/rooms}"
pack noise noise target_noise
pack responses rirs devices target_rirs
step pack --nj "$nj" --perturb "$([ -z "$backbone" ] && echo true || echo false)" "$config" speech "$speech" "$banks/speech"
sets=(${dev:+dev} ${test:+test}) adaptation_data=$speech adaptation_bank=$banks/speech
if [ -n "$devices" ]; then
  responses=("$banks/devices" "$banks/rirs" "$banks/noise")
  step domains "$config" training "$banks/speech" "${responses[@]}" "$data/train"
  adaptation_data=$data/train adaptation_bank=$banks/domains
  step pack --nj "$nj" --perturb true "$config" speech "$adaptation_data" "$adaptation_bank"
  pack speech "${sets[@]}"
  for set in "${sets[@]}"; do
    step domains --target-rirs "$(bank target_rirs)" --target-noise "$(bank target_noise)" \
      "$config" trials "$banks/$set" "${responses[@]}" "$data/$set"
    printf -v "$set" %s "$data/$set"
  done
fi
for set in "${sets[@]}"; do step trials "$config" "${!set}" "$exp/trials/$set"; done

enter_stage 1 "train the speaker model"
augmentation=(--noise "$banks/noise" --rirs "$banks/rirs")
[ -n "$backbone" ] || train_step train "${augmentation[@]}" "$config" backbone "$banks/speech" "${backbone:=$models/backbone}"
names=(no-adapter) paths=("$backbone")

# add PART OUT START [options]: add a part to a model, or train it further, on the speech whose domains differ.
add() { train_step train --model "$3" --domains "$adaptation_data" "${augmentation[@]}" "${@:4}" "$config" "$1" "$adaptation_bank" "$models/$2"; }

train_system() {
  local start=$models/classifier control_start=$backbone cached=()
  if $cache; then cached=(--cache "$exp/cache" ${devices:+--clean "$banks/speech"}) control_start=$start; fi
  local adapters=(adapters "$1" "$start" ${cached[@]+"${cached[@]}"})
  case $1 in
    block) add "${adapters[@]}" --setting verification.adapters.embedding=false ;;
    embedding) add "${adapters[@]}" --setting verification.adapters.block=none ;;
    both) add "${adapters[@]}" ;;
    shared-code) add "${adapters[@]}" --setting verification.adapters.shared_code=true ;;
    more-steps) add control "$1" "$control_start" ${cached[@]+"${cached[@]}"} ;;
    transform) add transform "$1" "$start" "${cached[@]}" ;;
    domain-means) add means "$1" "$start" ;;
  esac
}

enter_stage 2 "train the domain classifier"
if [[ -f $adaptation_data/utt2domain && $backbone != *.[oO][nN][nN][xX] ]]; then
  add classifier classifier "$backbone"

  enter_stage 3 "train the adapters on the frozen model, and the controls"
  for system in $systems; do
    [[ " ${names[*]%-predicted} " == *" ${system%-predicted} "* ]] || train_system "${system%-predicted}"
    names+=("$system") paths+=("$models/${system%-predicted}")
  done
else
  echo "No adapters: they need an utt2domain in --speech, or --devices, and a model that is not ONNX." >&2
fi

enter_stage 4 "extract embeddings"
pairs=() main=''
for i in "${!names[@]}"; do
  pairs+=("${names[i]}" "${paths[i]}")
  [ "${names[i]}" != both ] || main=both
  for set in "${sets[@]}" ${cohort:+cohort}; do
    step embed --nj "$nj" --domains "$([[ ${names[i]} == *-predicted ]] && echo predicted || echo known)" \
      "${paths[i]}" "${!set}" "$exp/embeddings/${names[i]}/$set"
  done
done

enter_stage 5 "score the trials"
step evaluate --sets "${sets[*]}" --main "$main" --cohort "$([ -n "$cohort" ] && echo true || echo false)" "$exp" "${pairs[@]}"
printf '\nTable: %s\nDET plots: %s\n' "$exp/results.md" "$exp/det" >&2
