# shellcheck shell=bash disable=SC2154
# Run chains of steps side by side, at most $jobs at once. bash 3.2 has no `wait -n`, so they are polled.

_chains=() _chain_failed=false

# in_background COMMAND...: start it once there is room. After a failure, nothing more is started.
in_background() {
  _wait_until $((jobs - 1))
  $_chain_failed && wait_for_all
  "$@" &
  _chains+=($!)
  trap 'kill -TERM ${_chains[@]+"${_chains[@]}"} 2>/dev/null; wait; exit 143' TERM INT HUP
}

wait_for_all() {
  _wait_until 0
  trap - TERM INT HUP
  ! $_chain_failed || die "a job has failed; see its error above. Run again to go on"
}

_wait_until() {
  local chain running
  while true; do
    running=()
    for chain in ${_chains[@]+"${_chains[@]}"}; do
      if kill -0 "$chain" 2>/dev/null; then running+=("$chain"); else wait "$chain" || _chain_failed=true; fi
    done
    _chains=(${running[@]+"${running[@]}"})
    ((${#_chains[@]} > $1)) || return 0
    sleep 0.2
  done
}
