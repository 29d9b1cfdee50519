#!/usr/bin/env python3
"""Run jobs on this machine. The name and the command line are Kaldi's; see docs/cluster.md."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "pyscripts"))

from crossdiar.jobs.launch import main
from crossdiar.jobs.local import run_here

sys.exit(main(run_here))
