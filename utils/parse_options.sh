# shellcheck shell=bash
# Source this after setting a script's defaults. It takes the options off the front of "$@":
#   --foo-bar VALUE, --foo-bar=VALUE   set foo_bar, which must exist; if it is true or false, VALUE must be too;
#                                      if it is an array, each VALUE is added to it
#   --config FILE                      source FILE before any other option is read
#   --help, -h                         print $help_message and exit
#   --                                 end the options

_options_fail() {
  printf '%s: %s\n' "$0" "$1" >&2
  exit 1
}

# The script's own lower-case variables. An exported one may just be inherited, so it counts only if the script uses it.
_options_known() {
  local _name _exported _script=${BASH_SOURCE[${#BASH_SOURCE[@]} - 1]}
  [ -f "$_script" ] || _script=${OLDPWD:-.}/$_script # it has changed folder since it started
  _exported=$'\n'$(compgen -e)$'\n'
  compgen -v | LC_ALL=C grep -x '[a-z][a-z0-9_]*' | while read -r _name; do
    if [[ $_exported == *$'\n'$_name$'\n'* && -f $_script ]]; then
      grep -Eq "[$][{]?$_name([^a-z0-9_]|$)|(^|[ ;])$_name=" -- "$_script" || continue
    fi
    [ "$_name" = help_message ] || echo "$_name"
  done
}

# Print the line of standard input that is the fewest edits away from $1.
_options_nearest() {
  typed=$1 awk '
    function least(a, b) { return a < b ? a : b }
    BEGIN { typed = ENVIRON["typed"] }
    {
      for (i = 0; i <= length(typed); i++)
        for (j = 0; j <= length($0); j++) {
          swap = edits[i - 1, j - 1] + (substr(typed, i, 1) != substr($0, j, 1))
          edits[i, j] = i && j ? least(swap, least(edits[i - 1, j], edits[i, j - 1]) + 1) : i + j
        }
      distance = edits[length(typed), length($0)]
      if (NR == 1 || distance < best) { best = distance; nearest = $0 }
    }
    END { print nearest }'
}

_options_set() {
  local _option=$1 _value=$2 _name=${1#--} _nearest
  _name=${_name//-/_}
  if [[ $_name != config && $'\n'$_options_names$'\n' != *$'\n'"${_name:-?}"$'\n'* ]]; then
    _nearest=$(_options_nearest "$_name" <<<"$_options_names")
    _options_fail "unknown option $_option${_nearest:+; did you mean --${_nearest//_/-}?}"
  fi
  [ "$3" = given ] || _options_fail "$_option needs a value"
  if [[ ${!_name:-} =~ ^(true|false)$ && ! $_value =~ ^(true|false)$ ]]; then
    _options_fail "$_option takes true or false, not '$_value'"
  fi
  [[ $_name != cmd || -n $_value ]] || _options_fail "--cmd is empty; name a launcher, such as run.pl"
  if [[ $(declare -p "$_name" 2>/dev/null) == "declare -a"* ]]; then
    eval "$_name+=(\"\$_value\")" # the name is a known variable's, and the value is not expanded here
  else
    printf -v "$_name" %s "$_value"
  fi
}

# Each option becomes three items: its name, its value, and whether it had one.
_options=()
while [ $# -gt 0 ]; do
  case $1 in
    --help | -h) printf '%b\n' "${help_message:-$0 has no help text}" && exit 0 ;;
    --) shift && break ;;
    --*=*) _options+=("${1%%=*}" "${1#*=}" given) && shift ;;
    --*) _options+=("$1" "${2-}" "${2+given}") && shift $(($# > 1 ? 2 : 1)) ;;
    *) break ;;
  esac
done

if [ ${#_options[@]} -gt 0 ]; then
  _options_names=$(_options_known) || true # a script may have none
fi
for ((_option = 0; _option < ${#_options[@]}; _option += 3)); do
  if [[ ${_options[_option]} == --config && -n ${_options[_option + 1]} ]]; then
    _options_file=${_options[_option + 1]}
    [[ -r $_options_file && ! -d $_options_file ]] || _options_fail "$_options_file: cannot read this --config file"
    [[ ! -f $_options_file || $(<"$_options_file") != *$'\r'* ]] ||
      _options_fail "$_options_file: has Windows line ends, which would become part of its values; save it with Unix ones"
    [[ $_options_file == */* ]] || _options_file=./$_options_file # or bash would look on PATH first
    # shellcheck source=/dev/null
    . "$_options_file"
  fi
done
for ((_option = 0; _option < ${#_options[@]}; _option += 3)); do
  _options_set "${_options[_option]}" "${_options[_option + 1]}" "${_options[_option + 2]}"
done

unset -v _option _options _options_file _options_names
unset -f _options_fail _options_known _options_nearest _options_set
