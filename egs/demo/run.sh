#!/usr/bin/env bash
# All the stages in a few minutes, on synthetic voices. The target domain is a bad telephone line in an echoing room.
# shellcheck disable=SC2034,SC2154  # run.sh reads and sets these

set_values() {
  exp=$root/exp/demo
  _configs=(conf/small.yaml conf/demo.yaml)
}

prepare_corpora() {
  local corpus=$shared/corpus
  supervise local/demo.sh --cmd "$cmd" --nj "$nj" "$corpus"
  : "${speech:=$corpus/speech}" "${test_speech:=$corpus/test-speech}"
  [ -n "$target" ] || : "${target_speech:=$corpus/target-speech}"
  : "${target_noise:=$corpus/target-noise}" "${target_rirs:=$corpus/target-rirs}"
}

# shellcheck source=run.sh
. "$(dirname "$0")/../../run.sh"
