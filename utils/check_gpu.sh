#!/usr/bin/env bash
# Check the CUDA path against the CPU's results, and time it. Once ./test.sh has set up, it needs no network.
set -euo pipefail
cd "$(dirname "$0")/.."
utils/setup.sh test
. ./path.sh

python3 -c 'from crossdiar.compute import choose_device; choose_device("cuda")' 2>&1 | tail -n 1 >&2 # stops with the cause
status=0
python3 -m pytest -q tests/test_gpu.py tests/training/test_cuda.py || status=1
python3 -m benchmarks.gpu "$@" || status=1
exit $status
