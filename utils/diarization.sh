# shellcheck shell=bash disable=SC2034,SC2154
# What run.sh needs beyond utils/recipe.sh.

check_options() {
  [[ $labels =~ ^(auto|none)$ ]] || die "--labels is auto or none, not '$labels'"
  [[ $store =~ ^(none|audio|features)$ ]] || die "--store is none, audio or features, not '$store'"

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
