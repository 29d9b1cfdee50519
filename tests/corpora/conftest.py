import os
import shutil
from pathlib import Path

import pytest

from corpora.ldc_miniatures import make_callhome
from support import ENV, ROOT, need_program, run

HERE = Path(__file__).parent
AWKWARD_NAME = "Ann's $corpora"


@pytest.fixture
def root(tmp_path):
    """Where a test keeps its corpora: a name that a shell would split, quote and expand."""
    (tmp_path / AWKWARD_NAME).mkdir()
    return tmp_path / AWKWARD_NAME


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def sph2pipe(monkeypatch):
    """The real one where it is installed. Neither Debian nor conda-forge has it."""
    if not shutil.which("sph2pipe"):
        need_program("sox")
        monkeypatch.setenv("PATH", str(HERE / "stand_ins"), prepend=os.pathsep)
        monkeypatch.setitem(ENV, "PATH", f"{HERE / 'stand_ins'}{os.pathsep}{ENV['PATH']}")


@pytest.fixture(scope="session")
def callhome(tmp_path_factory):
    """The miniature's audio and its key, which no test may change."""
    root = tmp_path_factory.mktemp("callhome") / AWKWARD_NAME
    make_callhome(root / "LDC2001S97", root / "sre2000-key")
    return root / "LDC2001S97", root / "sre2000-key"


@pytest.fixture
def recipe(out):
    """Run an egs/NAME/run.sh into `out`, with a tiny model."""

    def run_recipe(name, *options, runner=run, **how):
        common = ("--exp", out, "--nj", 1, "--train-config", HERE / "tiny.yaml")
        return runner(ROOT / "egs" / name / "run.sh", *common, *options, **how)

    return run_recipe
