import sys

import pytest

from support import need, run

# Batches of 4 MB, each filled with its step.
LOAD = """
import os, torch
from crossdiar.training.loading import load_batches
batches = load_batches(lambda step: [(torch.full((2**20,), float(step)), os.getpid())], range(3, 23), 4, False)
seen = [(int(tensor.mean()), reader != os.getpid()) for ((tensor, reader),) in batches]
print([step for step, _ in seen] == list(range(3, 23)), seen[-1][1])
"""


@pytest.mark.parametrize(("size", "workers_last"), [("1m", False), ("200m", True)])
def test_every_batch_arrives_whatever_the_size_of_dev_shm(size, workers_last):
    mount = f'mount -t tmpfs -o size={size} tmpfs /dev/shm && exec "$@"'
    private = ["unshare", "--mount", "sh", "-c", mount, "sh"]
    need(run("env", *private, "true", check=False).returncode == 0, "a /dev/shm of its own needs root")
    done = run(*private, sys.executable, "-c", LOAD, timeout=120)
    assert done.stdout == f"True {workers_last}\n"
    assert ("/dev/shm has no room" in done.stderr) != workers_last
    assert "Traceback" not in done.stderr
