"""What the benchmarks share: one row of results, and a fair way to time two programs."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PEERS = Path(os.environ.get("CROSSDIAR_PEERS", ROOT / ".venv-peers"))
CROSSDIAR = (sys.executable, ROOT / "utils" / "crossdiar")

_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


@dataclass(frozen=True)
class Comparison:
    """A job with no peer has no ratio to meet, but `details["limit_seconds"]`."""

    job: str
    peer: str
    ours_seconds: float
    peer_seconds: float | None
    target_ratio: float | None
    check: str  # how we know that both did the same work
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.ours_seconds

    @property
    def met(self) -> bool:
        if self.ratio is None:
            return self.ours_seconds < self.details["limit_seconds"]
        return self.ratio >= (self.target_ratio or 0)


@dataclass(frozen=True)
class Timing[Result]:
    """Medians over the rounds, and what the last round returned."""

    seconds: float
    cpu_seconds: float  # of this process and its children
    result: Result


def time_in_turn[Result](*jobs: Callable[[], Result], rounds: int = 5) -> list[Timing[Result]]:
    """Run the jobs by turns, so that a change in the machine's load falls on all of them alike."""
    timings = [[_time_once(job) for job in jobs] for _ in range(rounds)]
    return [
        Timing(median(run.seconds for run in runs), median(run.cpu_seconds for run in runs), runs[-1].result)
        for runs in zip(*timings, strict=True)
    ]


def _time_once[Result](job: Callable[[], Result]) -> Timing[Result]:
    began, cpu_before = time.perf_counter(), _cpu_seconds()
    result = job()
    return Timing(time.perf_counter() - began, _cpu_seconds() - cpu_before, result)


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def output_of(*command: object) -> str:
    """Run a program, with this checkout's package importable, and return its standard output."""
    words = [str(word) for word in command]
    # pip has compiled the peers' bytecode, so ours may be cached too.
    env = os.environ | {"PYTHONPATH": str(ROOT / "pyscripts"), "PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(words, capture_output=True, text=True, env=env, cwd=ROOT)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def peak_of(*command: object) -> tuple[float, int]:
    """A program's seconds, and its peak megabytes."""
    began = time.perf_counter()
    megabytes = int(output_of(sys.executable, "-c", _PEAK_MEMORY, *command))
    return time.perf_counter() - began, megabytes


def peer_diarizer(name: str) -> tuple[object, ...]:
    return PEERS / "bin" / "python3", "-m", "benchmarks.diarization_peers", name
