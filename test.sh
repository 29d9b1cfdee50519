#!/usr/bin/env bash
# Set up, and run the tests. Arguments go to pytest.
# CROSSDIAR_TEST_SEED=N gives the tests that train other data and weights. They must pass with any, on any processor:
#   export ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2   # float32, as on older CPUs
#   for seed in 0 1 2 3 4; do CROSSDIAR_TEST_SEED=$seed ./test.sh tests/{training,verification,adaptation,recipe}; done
set -euo pipefail
cd "$(dirname "$0")"
utils/setup.sh test
. ./path.sh
OMP_NUM_THREADS=1 exec python3 -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal "$@"
