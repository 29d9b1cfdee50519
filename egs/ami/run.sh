#!/usr/bin/env bash
# The paper's method on free data: pre-train on meetings simulated from LibriSpeech, then adapt to AMI and score it.
# shellcheck disable=SC2034,SC2154  # run.sh reads and sets these

set_values() {
  download='' ami='' librispeech='' musan='' simulated_rirs=''
  librispeech_parts='train-clean-100 train-clean-360 train-other-500'
  mic=ihm-mix simulation=sc
  _paths+=(download ami librispeech musan simulated_rirs)
  _configs=(conf/paper.yaml conf/ami.yaml)
  help_message+="

This recipe's own options (egs/ami/README.md):
  --ami DIR, --librispeech DIR, --musan DIR, --simulated-rirs DIR   the corpora that you have
  --download DIR              a folder to download the others into
  --librispeech-parts 'PART...'   all 960 hours unless given
  --mic ihm-mix|sdm           the headsets mixed, or one microphone on the table
  --simulation sc|sm"
}

check_values() {
  [[ $simulation =~ ^(sc|sm)$ ]] || die "--simulation is sc or sm, not '$simulation'"
  [[ $mic =~ ^(ihm-mix|sdm)$ ]] || die "--mic is ihm-mix or sdm, not '$mic'"
  [ -n "$download$ami" ] || die "--download is needed, or else --ami and the other corpora; see --help"
  [[ -n $download || -n $librispeech$speech && -n $musan$noise && -n $simulated_rirs$rirs ]] || ! needs_source ||
    die "--download is needed, or else --ami, --librispeech, --musan and --simulated-rirs; see --help"
  read -ra _parts <<<"$librispeech_parts"
  [ ${#_parts[@]} -gt 0 ] || die "--librispeech-parts is empty"

  : "${exp:=exp/ami-$mic-$simulation}"
  _settings+=("simulation.method=$simulation")
}

# fetch RECIPE FOLDER [KEY=VALUE...]. It runs here and not through $cmd: a cluster's nodes may have no internet.
fetch() { supervise local/download.sh "$1" "$2" "$shared/corpus/downloads/$1" "${@:3}"; }

download_corpora() {
  local parts="dev-clean ${_parts[*]}"
  [ -n "$ami" ] || fetch ami "${ami:=$download/ami}" "mic=$mic"
  needs_source || return 0
  if [ -z "$librispeech$speech" ]; then
    fetch librispeech "$download" "dataset_parts=[${parts// /, }]"
    librispeech=$download/LibriSpeech
  fi
  if [ -z "$musan$noise" ]; then
    fetch musan "$download"
    musan=$download/musan
  fi
  if [ -z "$simulated_rirs$rirs" ]; then
    fetch rir_noise "$download"
    simulated_rirs=$download/RIRS_NOISES/simulated_rirs
  fi
}

prepare_corpora() {
  local corpus=$shared/corpus part sources=()
  download_corpora
  supervise local/ami.sh --cmd "$cmd" --mic "$mic" "$ami" "$corpus/ami"
  : "${target:=$corpus/ami/ami-train}" "${dev:=$corpus/ami/ami-dev}" "${turns:=$corpus/ami/ami-train/rttm}"
  tests+=("$corpus/ami/ami-test")
  needs_source || return 0

  if [ -z "$speech" ]; then
    for part in dev-clean "${_parts[@]}"; do
      supervise local/librispeech.sh --cmd "$cmd" "$librispeech" "$part" "$corpus/librispeech/$part"
      sources+=("$corpus/librispeech/$part/$part")
    done
    : "${dev_speech:=${sources[0]}}"
    supervise local/combine.sh --cmd "$cmd" "${sources[@]:1}" "${speech:=$corpus/speech}"
  fi
  [ -n "$noise" ] || supervise local/musan.sh --cmd "$cmd" "$musan" "${noise:=$corpus/musan}"
  [ -n "$rirs" ] || supervise local/rirs.sh --cmd "$cmd" "$simulated_rirs" "${rirs:=$corpus/rirs}"
}

# shellcheck source=run.sh
. "$(dirname "$0")/../../run.sh"
