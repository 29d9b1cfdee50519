#!/usr/bin/env bash
# The paper's comparisons, on the data of any diarization recipe: every baseline, SM against SC, and four poolings.
# shellcheck disable=SC2034  # options are read by name
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

help_message="usage: $0 [options] RECIPE [the recipe's options]
  RECIPE is custom, callhome or another folder of egs/. In its options, {n} stands for the number of speakers: 2, then 3.
  --stage N, --stop-stage N   0 data, 1 pre-training, 2 search on the dev set, 3 adaptation and diarization, 4 tables
  --systems DIR               the baselines' configs and the search: conf/tables/small or, for callhome, conf/tables/paper
  --baselines false           train BSAC-EEND alone, in about two thirds of the time
  --seeds N                   of fine-tuning, DANN and its control with lambda 0 (3)
  --jobs N                    systems at work side by side; by default one a core, and on a cluster all
  --dscore DIR                a checkout of dscore, to score with too; default: DSCORE in path.sh
  --exp DIR, --nj N, --cmd LAUNCHER, --train-cmd LAUNCHER, --num-procs N, --num-nodes N
egs/tables/README.md has the details."

stage=0 stop_stage=4 _last_stage=4 exp=$root/exp/tables
systems='' baselines=true dscore='' seeds=3 jobs='' nj='' num_procs=1 num_nodes=1
_paths=(exp systems dscore) _caller=$PWD
. "$root/cmd.sh"
. "$root/utils/parse_options.sh"
_recipe=("$@") && set --

check_values() {
  [[ ${#_recipe[@]} -gt 0 && -x egs/${_recipe[0]}/run.sh ]] || die "$help_message"
  [[ $seeds${jobs:+ $jobs} =~ ^[1-9][0-9]?(\ [1-9][0-9]*)?$ ]] || die "--seeds and --jobs are numbers from 1 up"
  [[ ${_recipe[0]} != callhome ]] || : "${systems:=conf/tables/paper}"
  for _name in xvector.yaml sa.yaml cb.yaml eda.yaml search; do
    [ -f "${systems:=conf/tables/small}/$_name" ] || die "--systems $systems has no $_name"
  done
}
. "$root/utils/recipe.sh" # checks the options, makes paths absolute, enters the checkout and sets it up
. utils/side_by_side.sh
if [[ ${train_cmd:-$cmd} == *run.pl* ]]; then
  : "${jobs:=$nj}"
  export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$((nj > jobs ? nj / jobs : 1))}
fi
: "${jobs:=1000}"
banks=$exp/banks alone=''

# prepare SPEAKERS: the recipe's own stages 0 to 2, with SC. They read the user's paths from where the user stood.
prepare() {
  local options=("${_recipe[@]//\{n\}/$1}") shared
  shared=$(absolute "$exp")
  cd "$_caller"
  exec "$root/egs/${options[0]}/run.sh" "${options[@]:1}" --num-speakers "$1" --exp "$shared/spk$1" --shared "$shared" \
    --stop-stage 2 --nj "$nj" --cmd "$cmd"
}

# configure NAME MODEL [KEY=VALUE...]: set $config to the run's, with the model's file and the settings laid over it.
configure() {
  _configs=("$run/conf/config.yaml") _settings=("${@:3}") config=$run/conf/$1.yaml
  [ "$2" = bsac ] || _configs+=("$systems/$2.yaml")
  write_config "$config"
}

plans_of() { [ "$1" = sm ] && echo "$run/plans/train-sm" || echo "$run/plans/train"; }

# pretrain SIMULATION MODEL
pretrain() {
  configure "$1-$2-pretrain" "$2"
  train_step pretrain "$config" "$(plans_of "$1")" "$run/models/$1-$2-pretrain"
}

train_xvectors() {
  configure xvectors xvector
  train_step train --noise "$banks/noise" --rirs "$banks/rirs" "$config" backbone "$banks/speech" "$exp/xvectors"
}

# adapt NAME SIMULATION MODEL METHOD DEV [KEY=VALUE...]: adapt a pre-trained model, and tune its decoding on DEV.
adapt() {
  local model=$run/models/$2-$3-pretrain options=(--method finetune)
  configure "$1" "$3" "${@:6}"
  [ "$4" = finetune ] || options=(--method dann --source "$(plans_of "$2")")
  [ "$4" != control ] || options+=(--method dann-control)
  [ "$4" != unlabelled ] || options+=(--labels none)
  if [ "$4" != pretrain ]; then
    train_step adapt "${options[@]}" "$config" "$model" "$run/fbank/target" "$run/models/$1" && model=$run/models/$1
  fi
  if [ "$3" = xvector ]; then step bundle "$config" "$model" "$exp/xvectors" "$model-joined" && model+=-joined; fi
  step tune "$config" "$model" "$run/fbank/$5" "$run/tuned/$1"
}

# system NAME SIMULATION MODEL METHOD [KEY=VALUE...]: with the search's best settings, and on to the test sets.
# The control has DANN's settings, so that only the reversed gradient sets them apart.
system() {
  local chosen=chosen_${4/control/dann} dev=target-dev settings set
  read -ra settings <<<"${!chosen:-}"
  [[ $4 != pretrain && $4 != unlabelled ]] || dev=source-dev
  adapt "${@:1:4}" $dev ${settings[@]+"${settings[@]}"} "${@:5}"
  while read -r set <&3; do
    step diarize "$run/tuned/$1" "$run/fbank/$set" "$run/diarize/$1/$set"
  done 3<"$run/conf/test_sets"
}

enter_stage 0 "prepare the data for two and for three speakers, with SC and with SM"
for count in 2 3; do
  run=$exp/spk$count
  supervise prepare $count
  grep -qx -- --turns "$run/plans/train/log/simulate.args" || die "the tables compare SC with SM; give the recipe --turns"
  [[ -f $run/fbank/target/rttm && -d $run/fbank/target-dev && -s $run/conf/test_sets ]] ||
    die "the tables need labelled recordings to adapt on, to tune on and to test on"
  configure sm bsac simulation.method=sm
  sounds=(--noise "$banks/noise" --rirs "$banks/rirs")
  for name in sounds devices; do [ ! -d "$banks/$name" ] || sounds+=("--$name" "$banks/$name"); done
  step simulate "${sounds[@]}" "$config" "$banks/speech" "$(plans_of sm)"
done

enter_stage 1 "pre-train every model"
for run in "$exp/spk2" "$exp/spk3"; do
  for simulation in sc sm; do in_background pretrain $simulation bsac; done
  if $baselines; then for model in eda cb sa xvector; do in_background pretrain sm $model; done; fi
done
if $baselines; then in_background train_xvectors; fi
wait_for_all

enter_stage 2 "search for each method's settings, on the two-speaker dev set"
run=$exp/spk2 candidates=()
while read -r line; do candidates+=("$line"); done < <(tr -d '\r' <"$systems/search" | sed 's/#.*//' | grep '[^[:space:]]')
printf '%s\n' "${candidates[@]}" >"$run/conf/search"
for i in "${!candidates[@]}"; do
  read -ra words <<<"${candidates[i]}"
  [[ ${words[0]} =~ ^(finetune|dann|unlabelled)$ ]] || die "$systems/search: '${words[0]}' is not finetune, dann or unlabelled"
  in_background adapt "search-$i" sc bsac "${words[0]}" target-dev "${words[@]:1}"
done
wait_for_all
for method in finetune dann unlabelled; do
  tried=()
  for i in "${!candidates[@]}"; do [[ ${candidates[i]} != $method* ]] || tried+=("$run/tuned/search-$i"); done
  [ ${#tried[@]} -gt 0 ] || die "$systems/search has no line for $method"
  best=$(crossdiar best "${tried[@]}")
  printf -v "chosen_$method" %s "${candidates[${best##*-}]#"$method"}"
  echo "chosen: ${candidates[${best##*-}]}" >&2
done

enter_stage 3 "adapt, tune on the dev sets, and diarize"
for count in 2 3; do
  run=$exp/spk$count
  if $baselines; then
    for model in sa cb eda; do in_background system "sm-$model-finetune" sm $model finetune; done
    in_background system sm-xvector-finetune sm xvector finetune linking.num_speakers=$count
  fi
  for simulation in sm sc; do
    for method in pretrain unlabelled; do in_background system "$simulation-bsac-$method" $simulation bsac $method; done
    for ((seed = 1; seed <= seeds; seed++)); do
      for method in finetune control dann; do # no seed is the search's, whose luck on the dev set chose the settings
        in_background system "$simulation-bsac-$method-$seed" $simulation bsac $method adaptation.{seed=$seed,pooling=attentive}
      done
    done
  done
done
for pooling in mean statistics multi-head; do
  in_background system "sc-bsac-$pooling" sc bsac dann adaptation.seed=1 adaptation.pooling=$pooling
done
wait_for_all

enter_stage 4 "look into the encoder, and make the tables"
run=$exp/spk2
read -r set <"$run/conf/test_sets"
step probe "$run/fbank/source-dev" "$run/fbank/$set" "$run"/models/sc-bsac-{pretrain,finetune-1,control-1,dann-1,unlabelled} "$exp/probe"
$baselines || alone=--no-baselines
crossdiar tables --overwrite --seeds "$seeds" ${alone:+"$alone"} ${dscore:+--dscore "$dscore"} "$exp"
printf '\nTables: %s\n' "$exp/results.md" >&2
