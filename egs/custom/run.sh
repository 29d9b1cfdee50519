#!/usr/bin/env bash
# Your own speech, and your own target recordings.
# shellcheck disable=SC2034,SC2154  # run.sh reads and sets these

set_values() {
  exp=$root/exp/custom
  _configs=(conf/small.yaml)
}

check_values() {
  [[ -n $speech$model && -n $target$target_speech ]] || die "--speech and --target are needed, or --model and --target; see --help"
  [ -n "$speech" ] || ! needs_source || die "DANN trains on the source domain too, and so needs --speech"
}

# shellcheck source=run.sh
. "$(dirname "$0")/../../run.sh"
