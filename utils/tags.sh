# shellcheck shell=bash disable=SC2154
# Runs with a --tag, which share one folder. Such a run takes a step's output from any run that has finished the same
# step, and otherwise writes it as NAME@TAG. run.sh goes on using the usual names, and `step` puts these in their place.

_tagged=()

# placed PATH: where this run has what an untagged one has at PATH.
placed() {
  local folder
  for folder in ${_tagged[@]+"${_tagged[@]}"}; do
    if [[ $1/ == "${folder%@*}"/* ]]; then printf %s "$folder${1#"${folder%@*}"}" && return; fi
  done
  printf %s "$1"
}

if [ -n "$tag" ]; then
  step() {
    local word words=() out=${!#} free=true
    for word in "${@:2:$#-2}"; do words+=("$(placed "$word")"); done
    # Data and the pre-trained model take the usual name while it is free, so that an untagged run finds them too.
    [[ $out != "$exp"/tuned/* && $out != "$exp"/diarize/* && $1 != adapt ]] || free=false
    word=$(CROSSDIAR_PLACE="--tag $tag --take-free $free" "steps/$1.sh" "${words[@]}" "$out") || exit
    [ "$word" = "$out" ] || _tagged+=("$word")
    run_step "$1" "${words[@]}" "$word"
  }
fi
