# shellcheck shell=bash
# Source this to put crossdiar and the launchers on PATH.
# CROSSDIAR_ENV names a Python environment of your own (venv or conda) to use in place of .venv.
CROSSDIAR_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
export CROSSDIAR_ROOT
export PATH="$CROSSDIAR_ROOT/utils:${CROSSDIAR_ENV:-$CROSSDIAR_ROOT/.venv}/bin:$PATH"
export PYTHONPATH="$CROSSDIAR_ROOT/pyscripts${PYTHONPATH:+:$PYTHONPATH}"
export DSCORE=${DSCORE:-} # your checkout of github.com/nryant/dscore. With it, the recipes score with that too
export LC_ALL=C # Kaldi's sort order
export PYTHONUTF8=1
