#!/usr/bin/env bash
# Make .venv from the pinned versions, unless it is up to date or CROSSDIAR_ENV names an environment of your own.
# usage: utils/setup.sh [--into DIR] [test|lint|peers|export]...
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -n "${CROSSDIAR_ENV:-}" ]; then
  [ -x "$CROSSDIAR_ENV/bin/python3" ] && exit 0
  echo "CROSSDIAR_ENV: $CROSSDIAR_ENV has no bin/python3" >&2
  exit 1
fi

python=${PYTHON:-python3} venv=.venv
if [ "${1:-}" = --into ]; then venv=$2 && shift 2; fi
for group in run "$@"; do
  cmp -s "requirements/$group.txt" "$venv/$group.txt" && continue
  if [ ! -x "$venv/bin/pip" ]; then
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crossdiar needs Python 3.11 or later: set PYTHON")'
    "$python" -m venv "$venv"
  fi
  echo "Installing requirements/$group.txt into $venv" >&2
  "$venv/bin/python3" -m pip install --quiet --requirement "requirements/$group.txt" >&2
  cp "requirements/$group.txt" "$venv/$group.txt"
done
