# shellcheck shell=bash disable=SC2034,SC2154
# The plumbing of run.sh, which sources this once it has read its options.

# shellcheck source=utils/step.sh
. "$root/utils/step.sh"

[ $# -eq 0 ] || die "unexpected argument '$1'; see --help"
for _name in stage stop_stage; do
  [[ ${!_name} =~ ^[0-6]$ ]] || die "--${_name//_/-} is a number from 0 to 6, not '${!_name}'"
done
((stage <= stop_stage)) || die "--stage $stage comes after --stop-stage $stop_stage"
for _name in nj num_procs num_nodes ${num_speakers:+num_speakers}; do
  [[ ${!_name} =~ ^[1-9][0-9]{0,3}$ ]] || die "--${_name//_/-} is a number from 1 to 9999, not '${!_name}'"
done
[[ $labels =~ ^(auto|none)$ ]] || die "--labels is auto or none, not '$labels'"
[[ $store =~ ^(none|audio|features)$ ]] || die "--store is none, audio or features, not '$store'"

# Users' paths start where they stand. The steps run in the checkout, where launchers look for path.sh and conf/.
absolute() { [[ $1 == /* ]] && printf %s "$1" || printf %s "$PWD/${1#./}"; }
for _name in "${_paths[@]}"; do
  [ -n "${!_name}" ] || continue
  [[ $_name == exp || -e ${!_name} ]] || die "--${_name//_/-} ${!_name}: no such file or folder"
  printf -v "$_name" %s "$(absolute "${!_name}")"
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

[ -z "${CROSSDIAR_ENV:-}" ] || CROSSDIAR_ENV=$(absolute "$CROSSDIAR_ENV")
cd "$root" || exit
exp=${exp#"$root"/} # keeps the checkout's own path off launchers' command lines
exp=${exp%/}
# An egs/*/run.sh defines these if it has options to check, or corpora to prepare.
if declare -F check_values >/dev/null; then check_values; fi
declare -F prepare_corpora >/dev/null || prepare_corpora() { :; }
utils/setup.sh
. ./path.sh
export CROSSDIAR_EXP=$exp

# Two runs in one folder would overwrite each other's files. The lock ends with the last process of this run.
mkdir -p "$exp"
exec 9>"$exp/.lock"
if command -v flock >/dev/null; then
  flock -nE 99 9 || (($? != 99)) || die "$exp is in use by another run"
fi

write_config() {
  local words=() word
  for word in "${_configs[@]}" ${train_config:+"$train_config"}; do words+=(--config "$word"); done
  for word in ${_settings[@]+"${_settings[@]}"} ${num_speakers:+"model.num_speakers=$num_speakers"}; do
    words+=(--set "$word")
  done
  crossdiar configure "${words[@]}" "$1"
}

# The stages before --stage are gone through too, but only to check that they are up to date.
enter_stage() {
  (($1 <= stop_stage)) || exit 0
  if (($1 < stage)); then
    export CROSSDIAR_EARLIER_STAGE=$1
  else
    unset CROSSDIAR_EARLIER_STAGE
    printf '\n== Stage %s: %s (%d:%02d)\n' "$1" "$2" $((SECONDS / 60)) $((SECONDS % 60)) >&2
  fi
}

step() { supervise "steps/$1.sh" --cmd "$cmd" "${@:2}" || exit; }
train_step() { step "$1" --cmd "${train_cmd:-$cmd}" --num-procs "$num_procs" --num-nodes "$num_nodes" "${@:2}"; }

# pack KIND OPTION...: make a bank of each of these options that is set.
pack() {
  local name jobs=1
  [ "$1" != speech ] || jobs=$nj
  for name in "${@:2}"; do
    [ -z "${!name}" ] || step pack --nj "$jobs" "$config" "$1" "${!name}" "$banks/$name"
  done
}

# bank OPTION...: the bank of the first of these options that is set.
bank() {
  local name
  for name; do
    if [ -n "${!name}" ]; then echo "$banks/$name" && return; fi
  done
}

# simulate_set NAME SIZE SPEECH_BANK [simulate options]: a simulated set, with its audio.
simulate_set() {
  step simulate --size "$2" "${@:4}" "$config" "$3" "$plans/$1"
  step render --nj "$nj" "$plans/$1" "$data/$1"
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
