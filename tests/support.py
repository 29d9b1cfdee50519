"""What tests in several folders share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crossdiar.models.hub import models_folder

ROOT = Path(__file__).resolve().parents[1]
SEED = int(os.environ.get("CROSSDIAR_TEST_SEED", 0))  # of the toy corpora, and of all that trains on them

# Where the large model's files are, if anywhere. Tests that do not ask for `large` see neither them nor a hub.
LARGE_MODELS = os.environ.setdefault("CROSSDIAR_TEST_MODELS", str(models_folder()))
os.environ |= {"CROSSDIAR_MODELS": str(ROOT / "tests" / "no-models"), "HF_HUB_OFFLINE": "1"}
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # a test imports onnxruntime itself

# The environment that path.sh would give, around the Python that runs the tests.
ENV = {
    **os.environ,
    "CROSSDIAR_ENV": sys.prefix,
    "OMP_NUM_THREADS": "1",  # as in test.sh: weights repeat to the bit only with the same threads
    "PATH": os.pathsep.join([str(ROOT / "utils"), str(Path(sys.executable).parent), os.environ["PATH"]]),
    "PYTHONPATH": str(ROOT / "pyscripts"),
}


def need(available, reason):
    """Skip a test on a machine that lacks something, but fail in .ci/run, which installs everything."""
    if not available:
        (pytest.fail if os.environ.get("CROSSDIAR_NO_SKIPS") else pytest.skip)(reason)


def need_program(name):
    need(shutil.which(name), f"{name} is not installed")


def run(*command, check=True, **options):
    """Run a command as a user would, and show its output if it fails."""
    options = {"env": ENV, "timeout": 600, **options}
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done
