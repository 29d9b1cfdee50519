#!/usr/bin/env bash
# Install the peers in an environment of their own, and time crossdiar beside them. See docs/performance.md.
# CROSSDIAR_PEERS names an environment that has them already. Senko needs Python 3.13, which PEERS_PYTHON may name.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/utils/setup.sh" benchmarks
[ -n "${CROSSDIAR_PEERS:-}" ] || CROSSDIAR_ENV='' PYTHON=${PEERS_PYTHON:-} "$root/utils/setup.sh" peers
. "$root/path.sh"
export PYTHONPATH=$root:$PYTHONPATH
if [[ ${1:-} =~ ^(accuracy|adaptation|dann|names|stability|startup|streaming|talks|thresholds|words)$ ]]; then exec python3 -m "benchmarks.$1" "${@:2}"; fi
exec python3 -m benchmarks "$@"
