#!/usr/bin/env bash
# Train a model like the included one: an EEND for short windows, and the embedding that links its speakers.
# shellcheck disable=SC2034  # options are read by name
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

help_message="usage: $0 --speech DIR --noise DIR --rirs DIR --turns RTTM --dev-speech DIR [options]
  --stage N, --stop-stage N   0 data, 1 simulation, 2 EEND, 3 embedding, 4 joining and tuning
  --start MODEL               an EEND to start from, such as egs/custom's pretrained one
  --dev DIR, --second-dev DIR   labelled real recordings, to tune on beside the simulated dev set
  --test-speech DIR           speakers for a simulated test set, which is written and not scored
  --target-noise DIR, --target-rirs DIR   those of the simulated dev and test sets
  --exp DIR, --train-config YAML, --set KEY=VALUE
  --nj N, --cmd LAUNCHER, --train-cmd LAUNCHER, --num-procs N, --num-nodes N"

stage=0 stop_stage=4 _last_stage=4 exp=$root/exp/included
speech='' noise='' rirs='' turns='' start=''
dev='' second_dev='' dev_speech='' test_speech='' target_noise='' target_rirs=''
train_config='' set=() nj='' num_procs=1 num_nodes=1
_paths=(exp speech noise rirs turns start dev second_dev dev_speech test_speech target_noise target_rirs train_config)
_configs=(conf/small.yaml conf/tdnn.yaml conf/included.yaml) _settings=()
. "$root/cmd.sh"
. "$root/utils/parse_options.sh"

check_values() { [[ -n $speech && -n $noise && -n $rirs && -n $turns && -n $dev_speech ]] || die "$help_message"; }
. "$root/utils/recipe.sh" # checks the options, makes paths absolute, enters the checkout and sets it up

banks=$exp/banks plans=$exp/plans data=$exp/data models=$exp/models generated=$exp/generated
config=$exp/conf/config.yaml
write_config "$config"

enter_stage 0 "pack the speech, and add generated rooms and sounds to the real ones"
step generate --count 300 "$config" rooms "$generated/rooms"
step generate --count 400 "$config" sounds "$generated/sounds"
step generate --count 300 --speech "$speech" "$config" pauses "$generated/pauses"
step pack --also "$generated/rooms" "$config" responses "$rirs" "$banks/rirs"
step pack --also "$generated/pauses" "$config" noise "$generated/sounds" "$banks/sounds"
pack noise noise target_noise
pack responses target_rirs
pack speech dev_speech test_speech
step pack --nj "$nj" --perturb true "$config" speech "$speech" "$banks/speech"

enter_stage 1 "replay real conversations with the source speech"
sounds=(--noise "$banks/noise" --sounds "$banks/sounds" --rirs "$banks/rirs")
step simulate --turns "$turns" "${sounds[@]}" "$config" "$banks/speech" "$plans/train"
for set in dev ${test_speech:+test}; do
  simulate_set "simulated-$set" "$set" "$banks/${set}_speech" --section target_simulation --turns "$turns" \
    --noise "$(bank target_noise noise)" --rirs "$(bank target_rirs rirs)"
done

enter_stage 2 "train the EEND"
train_step pretrain --model "$start" "$config" "$plans/train" "$models/eend"

enter_stage 3 "train the embedding"
train_step train "${sounds[@]}" "$config" backbone "$banks/speech" "$models/embedding"

enter_stage 4 "join the two, and tune on the dev sets"
step bundle "$config" "$models/eend" "$models/embedding" "$models/joined"
step tune "$config" "$models/joined" "$data/simulated-dev" ${dev:+"$dev"} ${second_dev:+"$second_dev"} "$exp/model"
printf '\nModel: %s\n' "$exp/model" >&2
