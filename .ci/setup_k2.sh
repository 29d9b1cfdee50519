#!/usr/bin/env bash
# Make .venv-k2, a Python 3.9 with PyPI's k2, for the tests of the FSA decoder. Needs micromamba, and Linux on x86-64.
#   eval "$(.ci/setup_k2.sh)"   make it unless it is up to date, and let the tests know
set -euo pipefail
cd "$(dirname "$0")/.."

home=$PWD/.venv-k2
packages=$home/lib/python3.9/site-packages

create() {
  rm -rf "$home"
  micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge python=3.9 pip
  "$home/bin/python3" -m pip install --quiet --no-deps --no-compile --no-cache-dir --requirement requirements/k2.txt
  # The wheel expects these three on the system. torch brings two of them, under other names.
  ln -sr "$home/lib/libpython3.9.so.1.0" "$packages/k2/lib/"
  ln -sr "$packages"/torch/lib/libcudart-*.so.11.0 "$packages/k2/lib/libcudart.so.11.0"
  ln -sr "$packages"/torch/lib/libnvToolsExt-*.so.1 "$packages/k2/lib/libnvToolsExt.so.1"
  "$home/bin/python3" -c 'import k2'
  cp requirements/k2.txt "$home/k2.txt"
}

if ! cmp -s requirements/k2.txt "$home/k2.txt"; then
  hash micromamba || { echo "$0: install micromamba, which fetches Python 3.9" && exit 1; }
  create
fi >&2
printf 'export CROSSDIAR_K2_PYTHON=%q\n' "$home/bin/python3"
