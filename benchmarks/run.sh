#!/usr/bin/env bash
# Install the peers in an environment of their own, and time crossdiar beside them. See docs/performance.md.
# CROSSDIAR_PEERS names an environment that has them already.
set -euo pipefail
cd "$(dirname "$0")/.."
utils/setup.sh
[ -n "${CROSSDIAR_PEERS:-}" ] || CROSSDIAR_ENV='' utils/setup.sh --into .venv-peers peers
. ./path.sh
exec python3 -m benchmarks "$@"
