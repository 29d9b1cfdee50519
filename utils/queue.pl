#!/usr/bin/env python3
"""Run jobs through Grid Engine. The name and the command line are Kaldi's; see docs/cluster.md."""

import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "pyscripts"))

from crossdiar.jobs.cluster import run_on
from crossdiar.jobs.grid_engine import GridEngine
from crossdiar.jobs.launch import main

sys.exit(main(partial(run_on, GridEngine())))
