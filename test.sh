#!/usr/bin/env bash
# Set up, and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")"
utils/setup.sh test
. ./path.sh
OMP_NUM_THREADS=1 exec python3 -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal "$@"
