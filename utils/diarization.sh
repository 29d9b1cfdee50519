# shellcheck shell=bash disable=SC2034,SC2154
# What run.sh needs beyond utils/recipe.sh.

check_options() {
  [[ $labels =~ ^(auto|none)$ ]] || die "--labels is auto or none, not '$labels'"
  [[ $store =~ ^(none|audio|features)$ ]] || die "--store is none, audio or features, not '$store'"
  [[ $tag =~ ^([A-Za-z0-9][A-Za-z0-9._=+-]{0,63})?$ && $tag != untagged ]] ||
    die "--tag takes up to 64 letters, digits and . _ = + -, and not the word untagged; given '$tag'"
  check_model
  name_systems
  for _index in ${rttm[@]+"${!rttm[@]}"}; do
    [[ ${rttm[_index]} == ?*=?* ]] || die "--rttm takes NAME=PATH, not '${rttm[_index]}'"
    rttm[_index]=${rttm[_index]%%=*}=$(absolute "${rttm[_index]#*=}")
  done

  # --test is one path, or several apart by spaces, or by line breaks where the paths have spaces.
  tests=()
  if [ -e "$test" ]; then
    tests=("$test")
  elif [[ $test == *$'\n'* ]]; then
    IFS=$'\n' read -rd '' -a tests <<<"$test" || true
  else
    read -ra tests <<<"$test"
  fi
  for _index in ${tests[@]+"${!tests[@]}"}; do
    [ -e "${tests[_index]}" ] || die "--test ${tests[_index]}: no such file or folder"
    tests[_index]=$(absolute "${tests[_index]}")
  done
}

check_model() {
  [ "$model" != "$(model_name "$model")" ] || return 0
  [ -d "$model" ] || die "--model $model: no such folder; did you mean included or large?"
  model=$(cd "$model" && pwd -P)
}

# Set methods and systems, in step with one another. The paper's two methods and DANN's control have names of their own as systems.
name_systems() {
  local name
  read -rd '' -a methods <<<"${method//,/ }" || true
  if [[ ${#methods[@]} -eq 0 && -n $model && -z $speech ]]; then
    methods=(auto) systems=(adapted)
    return
  fi
  [ ${#methods[@]} -gt 0 ] || methods=(finetune dann)
  systems=()
  for name in "${methods[@]}"; do
    case $name in finetune) name=finetuned ;; dann) name=adapted ;; dann-control) name=control ;; esac
    [[ " ${systems[*]:-} " != *" $name "* ]] || die "--method '$method' names a method twice"
    systems+=("$name")
  done
}

# Pre-training and DANN train on conversations that are simulated from --speech.
needs_source() { [[ -z $model || ${methods[*]} == *dann* ]]; }

# Refuse what is misspelt or cannot work, before any step has run.
check_names() {
  local words=(--tag "${tag:-untagged}" --methods "${methods[@]/#dann-control/dann}") word
  read -ra compared <<<"$compare"
  for word in ${rttm[@]+"${rttm[@]}"}; do words+=("--rttm=$word"); done
  # Any other run may be a new one, which shares its earlier stages.
  if [[ -n $tag ]] && ((stage == 6 || stage == 5 && ${#_overrides[@]} == 0)); then words+=(--resuming); fi
  crossdiar runs check "$exp" "${words[@]}" --compare ${compared[@]+"${compared[@]}"}
  [ -z "$compare" ] || compared+=("${tag:-untagged}")
  [[ $model/ != "$(cd "$exp" && pwd -P)"/* ]] || die "--model lies in --exp, whose models this run replaces; choose another --exp"
  [ "$labels" != none ] || without_labels
}

# The target has no labels to train on. By default fine-tuning is then left out.
without_labels() {
  [[ $method != *finetune* ]] || die "--method finetune needs labels in --target, and no --labels none"
  if [ "${methods[0]}" = finetune ]; then methods=(dann) systems=(adapted); fi
}

# decode SYSTEM METHOD MODEL: tune the model for each domain, as their labelling habits differ, and diarize the sets.
decode() {
  local tuned=$exp/tuned/$1 own=true set settings=''
  # Any other has been given settings by adapt, to suit what has changed.
  if [[ $2 == pretrain || $2 =~ ^(finetune|dann|dann-control)$ && $checked == false ]]; then own=false settings=$config; fi
  if [ -n "$target_dev" ]; then
    step tune --own-settings $own "$config" "$3" "$fbank/target-dev" "$tuned/target"
    if [[ $2 == *adapters* ]]; then # tuning leaves them out, so only this shows their dev DER
      step diarize --nj "$nj" "$tuned/target" "$fbank/target-dev" "$exp/diarize/$1/target-dev"
    fi
  elif [[ -z $model && $own == false ]]; then # a model that was trained here has no settings yet
    step tune "$config" "$3" "$fbank/source-dev" "$tuned/target"
  else
    step copy --settings "$settings" "$3" "$tuned/target"
  fi
  if [[ ${#source_sets[@]} -gt 0 && -n $source_dev ]]; then
    step tune --own-settings $own "$config" "$3" "$fbank/source-dev" "$tuned/source"
  elif [ ${#source_sets[@]} -gt 0 ]; then
    step copy --settings "$settings" "$3" "$tuned/source"
  fi
  for set in ${source_sets[@]+"${source_sets[@]}"}; do
    step diarize --nj "$nj" "$tuned/source" "$fbank/$set" "$exp/diarize/$1/$set"
  done
  for set in ${target_sets[@]+"${target_sets[@]}"}; do
    step diarize --nj "$nj" "$tuned/target" "$fbank/$set" "$exp/diarize/$1/$set"
  done
}

# Enter the run in the folder's list, from which the report and the choice of the best system are made.
enter_run() {
  local name words=()
  for name in model labels store ${_paths[@]+"${_paths[@]}"}; do
    [[ $name =~ ^(exp|shared|dscore|train_config)$ ]] || words+=("--option=${name//_/-}=${!name}")
  done
  crossdiar runs add "$exp" --tag "${tag:-untagged}" --config "$config" "${words[@]}" --start "$(placed "$start")" \
    ${target_dev:+--dev "$(placed "$fbank/target-dev")"} --tagged ${_tagged[@]+"${_tagged[@]}"} \
    --systems pretrained "${systems[@]}" --methods pretrain "${methods[@]}" --sets "$@"
}

# Set best to the best system's folder below tuned/, and link tuned/best to it.
link_best() {
  best=$(crossdiar best --exp "$exp" --like "${tag:-untagged}" ${compare:+--tags "${compared[@]}"})
  best=${best#tuned/}
  [[ -L $exp/tuned/best || ! -e $exp/tuned/best ]] || die "$exp/tuned/best is not the recipe's link; move it"
  ln -sfn "$best" "$exp/tuned/best"
}

# Set test_names: a test set is named after its folder.
name_tests() {
  local path name taken=" train source-dev source-test target target-dev target-split ${target_speech:+target-test }"
  [[ -z $target || -z $target_speech ]] || die "give --target or --target-speech, not both"
  for name in speech target_speech; do
    [[ ! $test_speech -ef ${!name} ]] || die "--test-speech is also --${name//_/-}; test speakers are never trained on"
  done
  test_names=()
  for path in ${tests[@]+"${tests[@]}"}; do
    for name in target dev; do
      [[ ! $path -ef ${!name} ]] || die "$path is given as --$name and as --test; a test set is never trained or tuned on"
    done
    name=$(basename "$path")
    name=${name//[[:space:]\'\"\$\`\\\;\&\|\<\>\(\)\*\?]/_}
    while [[ $taken == *" $name "* || $name == [-.]* ]]; do name=test-$name; done
    taken+="$name " test_names+=("$name")
  done
  if [[ -n $target_speech && -n $test_speech ]]; then test_names+=(target-test); fi
}
