#!/usr/bin/env bash
# Make .venv from the pinned versions, unless it is up to date or CROSSDIAR_ENV names an environment of your own.
# usage: utils/setup.sh [test|lint|export|benchmarks]...
#        utils/setup.sh peers    makes .venv-peers instead, for the benchmarks
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -n "${CROSSDIAR_ENV:-}" ]; then
  [ -x "$CROSSDIAR_ENV/bin/python3" ] && exit 0
  echo "CROSSDIAR_ENV: $CROSSDIAR_ENV has no bin/python3" >&2
  exit 1
fi

venv=.venv version=$(cat .python-version) groups=(run "$@")
[ "${1:-}" != peers ] || venv=.venv-peers version=3.13 groups=(peers) # Senko has no build for a later Python
python=${PYTHON:-python$version}

is_recent() { "$1" -c "import sys; sys.exit(sys.version_info < (${version/./, }))" 2>/dev/null; }

create() {
  if ! is_recent "$python"; then
    echo "$venv needs Python $version, and '$python' is missing or older: install it, or name it in PYTHON" >&2
    exit 1
  fi
  if [ -f "$venv/pyvenv.cfg" ]; then
    echo "Making $venv anew, with Python $version" >&2
    "$python" -m venv --clear "$venv"
  else
    "$python" -m venv "$venv"
  fi
}

for group in "${groups[@]}"; do
  cmp -s "requirements/$group.txt" "$venv/$group.txt" && continue
  if [ ! -x "$venv/bin/pip" ] || ! is_recent "$venv/bin/python3"; then create; fi
  echo "Installing requirements/$group.txt into $venv" >&2
  "$venv/bin/python3" -m pip install --quiet --requirement "requirements/$group.txt" >&2
  cp "requirements/$group.txt" "$venv/$group.txt"
done
