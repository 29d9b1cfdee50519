#!/usr/bin/env bash
# The paper's experiment: pre-train on conversations simulated from Switchboard and SRE, adapt on CALLHOME Part 1,
# and score Part 2.
# shellcheck disable=SC2034,SC2154  # run.sh reads and sets these

set_values() {
  ldc='' callhome='' callhome_key='' sre_speakers='' musan='' simulated_rirs=''
  simulation=sc num_speakers=2
  _paths+=(ldc callhome callhome_key sre_speakers musan simulated_rirs)
  _configs=(conf/paper.yaml conf/callhome.yaml)
  help_message+="

This recipe's own options (egs/callhome/README.md):
  --ldc DIR                   LDC releases, in folders or links named by catalogue number, such as LDC98S75
  --callhome DIR              CALLHOME, if it is not LDC2001S97 in that folder
  --callhome-key DIR          sre2000-key, from OpenSLR 10
  --sre-speakers FILE         speaker_list, from OpenSLR 15
  --musan DIR, --simulated-rirs DIR   OpenSLR 17, and OpenSLR 26 or 28
  --simulation sc|sm, --num-speakers 2|3"
}

check_values() {
  [[ $simulation =~ ^(sc|sm)$ ]] || die "--simulation is sc or sm, not '$simulation'"
  [[ $num_speakers =~ ^[23]$ ]] || die "--num-speakers is 2 or 3 for CALLHOME, not '$num_speakers'"
  : "${callhome:=${ldc:+$ldc/LDC2001S97}}"
  [ -d "$callhome" ] || die "CALLHOME is needed: give --callhome, or --ldc with LDC2001S97 in it"
  [ -n "$callhome_key" ] || die "--callhome-key is needed; see --help"
  [[ -n $musan$noise && -n $simulated_rirs$rirs ]] || ! needs_source ||
    die "--musan and --simulated-rirs are needed; see --help"

  _switchboard=() _sre=()
  if [ -z "$speech" ] && needs_source; then
    local release
    for release in "$ldc"/LDC{98S75,99S79,2002S06,2001S13,2004S07}; do
      if [ -d "$release" ]; then _switchboard+=("$release"); fi
    done
    for release in "$ldc"/LDC{2006S44,2011S01,2011S04,2011S09,2011S10,2012S01,2011S05,2011S08}; do
      if [ -d "$release" ]; then _sre+=("$release"); fi
    done
    [ -n "${_switchboard[*]:-}${_sre[*]:-}" ] || die "--ldc must hold a release of Switchboard or SRE, such as LDC98S75"
    [[ -z ${_sre[*]:-} || -n $sre_speakers ]] || die "--sre-speakers is needed for ${_sre[0]}"
  fi

  : "${exp:=exp/callhome-$simulation-spk$num_speakers}"
  _settings+=("simulation.method=$simulation")
  if [ "$simulation" = sc ]; then _configs+=(conf/callhome_sc.yaml); fi
}

prepare_corpora() {
  local corpus=$shared/corpus sources=()
  supervise local/callhome.sh --cmd "$cmd" "$callhome" "$callhome_key" "$corpus/callhome"
  : "${target:=$corpus/callhome/callhome1_spk$num_speakers}"
  : "${turns:=$corpus/callhome/callhome1_spk$num_speakers/rttm}"
  tests+=("$corpus/callhome/callhome2_spk$num_speakers")
  needs_source || return 0

  if [ ${#_switchboard[@]} -gt 0 ]; then
    supervise local/switchboard.sh --cmd "$cmd" "${_switchboard[@]}" "$corpus/switchboard"
    sources+=("$corpus/switchboard")
  fi
  if [ ${#_sre[@]} -gt 0 ]; then
    supervise local/sre.sh --cmd "$cmd" "$sre_speakers" "${_sre[@]}" "$corpus/sre"
    sources+=("$corpus/sre")
  fi
  [ -n "$speech" ] || supervise local/combine.sh --cmd "$cmd" "${sources[@]}" "${speech:=$corpus/speech}"
  [ -n "$noise" ] || supervise local/musan.sh --cmd "$cmd" "$musan" "${noise:=$corpus/musan}"
  [ -n "$rirs" ] || supervise local/rirs.sh --cmd "$cmd" "$simulated_rirs" "${rirs:=$corpus/rirs}"
}

# shellcheck source=run.sh
. "$(dirname "$0")/../../run.sh"
