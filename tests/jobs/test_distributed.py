import json
import shutil
from pathlib import Path

import pytest

from crossdiar import __version__
from support import ENV, run

ARGUMENTS = ["@it's $a file", "--nnodes", "7", "--m", "two words"]  # torchrun must not take any for its own


@pytest.fixture(autouse=True)
def stand_in(tmp_path):
    """`python -m` looks in the working folder first."""
    shutil.copy(Path(__file__).with_name("worker.py"), tmp_path / "crossdiar.py")


def reports(launcher):
    return [json.loads(launcher.read(f"rank{rank}", "\n")) for rank in (0, 1)]


def test_one_process_is_the_command_itself():
    assert run("distributed.sh", 1, 1, "--version").stdout == f"crossdiar {__version__}\n"


@pytest.mark.parametrize(
    ("words", "message"), [("2 1 x", "2 nodes need a Slurm allocation"), ("1 0 x", "numbers above 0; got: 1 0 x")]
)
def test_impossible_requests_are_explained(words, message):
    done = run("distributed.sh", *words.split(), env={**ENV, "SLURM_JOB_NUM_NODES": ""}, check=False)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize("launcher", ["slurm.pl"], indirect=True)
def test_two_processes_share_a_node(launcher):
    launcher.run("--num-threads", "4", "a.log", "distributed.sh", "1", "2", *ARGUMENTS)
    for report in reports(launcher):
        assert (report["total"], report["arguments"], report["threads"]) == (3, ARGUMENTS, "2")


@pytest.mark.parametrize(("launcher", "nodes", "procs"), [("run.pl", 1, 2), ("slurm.pl", 2, 1)], indirect=["launcher"])
def test_every_worker_saves_when_the_launcher_is_stopped(launcher, nodes, procs):
    arguments = [*ARGUMENTS, "--until-stopped"]
    process = launcher.start("--nodes", str(nodes), "a.log", "distributed.sh", str(nodes), str(procs), *arguments)
    found = reports(launcher)
    assert [(report["total"], report["arguments"]) for report in found] == [(3, arguments)] * 2
    assert len({report["node"] for report in found}) == nodes
    process.terminate()
    assert "# Ended (code 75)" in launcher.read("a.log", "# Ended")
    assert sorted(path.name for path in launcher.folder.glob("saved*")) == ["saved0", "saved1"]
