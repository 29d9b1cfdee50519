"""Tests use only the private schedulers that .ci/ starts, and never a cluster that the machine belongs to."""

import os

from support import ENV, need


def need_slurm():
    """After this, slurm.pl run in support.ENV submits to the private Slurm: two nodes of 8 CPUs."""
    private = os.environ.get("CROSSDIAR_TEST_SLURM")
    started = private and private == os.environ.get("SLURM_CONF")
    need(started, 'no Slurm for tests; as root, run: eval "$(.ci/start_slurm.sh)"')


def need_grid_engine():
    """Return the environment in which queue.pl submits to the private Grid Engine."""
    commands = os.environ.get("CROSSDIAR_TEST_GRIDENGINE")
    need(commands, 'no Grid Engine for tests; as root, run: eval "$(.ci/start_gridengine.sh)"')
    return {**ENV, "PATH": os.pathsep.join([commands, ENV["PATH"]])}
