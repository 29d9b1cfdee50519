# shellcheck shell=bash disable=SC2034,SC2154
# The plumbing of a recipe, which sources this once it has read its options.

# shellcheck source=utils/step.sh
. "$root/utils/step.sh"

[ $# -eq 0 ] || die "unexpected argument '$1'; see --help"
for _name in stage stop_stage; do
  [[ ${!_name} =~ ^[0-$_last_stage]$ ]] || die "--${_name//_/-} is a number from 0 to $_last_stage, not '${!_name}'"
done
((stage <= stop_stage)) || die "--stage $stage comes after --stop-stage $stop_stage"
if [ -z "$nj" ]; then
  nj=$(OMP_NUM_THREADS='' nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
  ((nj <= 8)) || nj=8
fi
for _name in nj num_procs num_nodes ${num_speakers:+num_speakers}; do
  [[ ${!_name} =~ ^[1-9][0-9]{0,3}$ ]] || die "--${_name//_/-} is a number from 1 to 9999, not '${!_name}'"
done

# Users' paths start where they stand. The steps run in the checkout, where launchers look for path.sh and conf/.
absolute() { [[ $1 == /* ]] && printf %s "$1" || printf %s "$PWD/${1#./}"; }
for _name in "${_paths[@]}"; do
  [ -n "${!_name}" ] || continue
  [[ $_name =~ ^(exp|shared)$ || -e ${!_name} ]] || die "--${_name//_/-} ${!_name}: no such file or folder"
  printf -v "$_name" %s "$(absolute "${!_name}")"
done

if declare -F check_options >/dev/null; then check_options; fi

[ -z "${CROSSDIAR_ENV:-}" ] || CROSSDIAR_ENV=$(absolute "$CROSSDIAR_ENV")
[ -z "${DSCORE:-}" ] || DSCORE=$(absolute "$DSCORE")
cd "$root" || exit
exp=${exp#"$root"/} # keeps the checkout's own path off launchers' command lines
exp=${exp%/}
[ -z "${shared:-}" ] || shared=${shared#"$root"/}
# An egs/*/run.sh defines these if it has options to check, or corpora to prepare.
if declare -F check_values >/dev/null; then check_values; fi
declare -F prepare_corpora >/dev/null || prepare_corpora() { :; }
utils/setup.sh
. ./path.sh
CROSSDIAR_DATA_COMMANDS=$(data_commands)
export CROSSDIAR_EXP=$exp CROSSDIAR_DATA_COMMANDS
if [[ " ${_paths[*]} " == *" dscore "* && -n ${dscore:=${DSCORE:-}} ]]; then
  [ -f "$dscore/score.py" ] || die "$dscore has no score.py; --dscore, or DSCORE in path.sh, names a checkout of dscore"
fi
_overrides=(${set[@]+"${set[@]}"}) && unset set # the values of --set; the recipes have another use for the name

# Two runs in one folder would overwrite each other's files. The lock ends with the last process of this run.
mkdir -p "$exp"
exec 9>"$exp/.lock"
python3 -c 'import sys; from crossdiar.core.files import take_lock; sys.exit(not take_lock(9))' ||
  die "$exp is in use by another run" # macOS has no flock command

# write_config FILE [MODEL]: the recipe's configs, then the settings of a model to start from, and then the user's.
write_config() {
  local words=() word
  for word in "${_configs[@]}"; do words+=(--config "$word"); done
  words+=(${2:+--model "$2"} ${train_config:+--config "$train_config"})
  for word in ${_settings[@]+"${_settings[@]}"} ${num_speakers:+"model.num_speakers=$num_speakers"} \
    ${_overrides[@]+"${_overrides[@]}"}; do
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

run_step() { supervise "steps/$1.sh" --cmd "$cmd" "${@:2}" || exit; }
step() { run_step "$@"; }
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
