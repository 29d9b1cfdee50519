import signal
import subprocess
import sys
import time

import pytest

from slurm_support import need_grid_engine, need_slurm
from support import ENV, ROOT, run

# Like training: it works until told to stop, and then needs a moment to save. Run again, it finishes.
TRAINER = """
[ ! -e "saved$1" ] || { echo resumed; exit 0; }
trap 'sleep 0.5; touch "saved$1"; exit 75' TERM USR1
sleep 120 &
echo "${SLURM_JOB_ID:-${JOB_ID:-$!}}" >"id$1"
mv "id$1" "running$1"
wait
"""


class Launcher:
    """One of the launchers, used from a scratch folder."""

    def __init__(self, name, folder):
        if name == "slurm.pl":
            need_slurm()
        self.env = dict(need_grid_engine() if name == "queue.pl" else ENV)
        self.env.pop("OMP_NUM_THREADS", None)
        self.name, self.folder, self.command, self.started = name, folder, [ROOT / "utils" / name], []
        (folder / "trainer.sh").write_text(TRAINER)

    def run(self, *words, check=True):
        return run(*self.command, *words, check=check, cwd=self.folder, env=self.env, timeout=180)

    def start(self, *words):
        def heed_signals():  # pytest itself may be running in the background or under nohup
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        options = {"cwd": self.folder, "env": self.env, "stderr": subprocess.PIPE, "text": True}
        self.started.append(subprocess.Popen([*self.command, *words], preexec_fn=heed_signals, **options))
        return self.started[-1]

    def shorten(self, statement):
        """Cut one of the launcher's long waits short."""
        setup = f"import runpy, sys; from crossdiar.jobs import cluster, local; {statement}; del sys.argv[0]"
        self.command[:0] = [sys.executable, "-c", f"{setup}; runpy.run_path(sys.argv[0])"]

    def scheduler(self, *command, **options):
        return run(*command, env=self.env, **options).stdout

    def put_on_path(self, name, script):
        program = self.folder / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/usr/bin/env bash\n{script}\n")
        program.chmod(0o755)
        self.env["PATH"] = f"{program.parent}:{self.env['PATH']}"

    def read(self, name, containing=""):
        """A file's text, once it exists and has what is awaited."""
        path, deadline = self.folder / name, time.monotonic() + 120
        while not (path.exists() and containing in path.read_text()):
            assert time.monotonic() < deadline, path.read_text() if path.exists() else f"no {name}"
            time.sleep(0.05)
        return path.read_text()

    def output(self, log):
        """What the job itself wrote in a log."""
        return [line for line in (self.folder / log).read_text().splitlines() if not line.startswith("#")]


@pytest.fixture(params=["run.pl", "slurm.pl", "queue.pl"])
def launcher(request, tmp_path):
    launcher = Launcher(request.param, tmp_path)
    yield launcher
    for process in launcher.started:
        process.terminate()
        process.wait(120)
        process.stderr.close()
