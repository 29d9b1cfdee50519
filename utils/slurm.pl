#!/usr/bin/env python3
"""Run jobs through Slurm. The name and the command line are Kaldi's; see docs/cluster.md."""

import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "pyscripts"))

from crossdiar.jobs.cluster import run_on
from crossdiar.jobs.launch import main
from crossdiar.jobs.slurm import Slurm

sys.exit(main(partial(run_on, Slurm())))
