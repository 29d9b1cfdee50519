"""Run jobs on this machine."""

import math
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from crossdiar.jobs import JOB_SHELL
from crossdiar.jobs.request import Request, gpu_count
from crossdiar.jobs.signals import StopSignals

SECONDS_TO_SAVE = 60.0  # between TERM and KILL
_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    cores = os.process_cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or a quota of "max"
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def run_here(request: Request, stop: StopSignals) -> dict[int, int]:
    """Run the tasks, and return the exit status of each one that ran to its end."""
    cores = usable_cores()
    at_once = min(int(request.options.get("max_jobs_run", cores)), len(request.tasks))
    threads = os.environ.get("OMP_NUM_THREADS") or request.options.get("num_threads") or max(1, cores // at_once)
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "CROSSDIAR_GPUS": str(gpu_count(request.options))}

    waiting = list(reversed(request.tasks))
    running: dict[int, subprocess.Popen[bytes]] = {}
    statuses = {}
    signal.signal(signal.SIGCHLD, lambda *_: None)  # a job's end cuts the sleep short
    try:
        while (waiting or running) and not stop.received:
            if waiting and len(running) < at_once:
                task = waiting.pop()
                shell = ["bash", str(JOB_SHELL), str(request.log(task)), request.command(task)]
                # A job keeps the recipe's lock open, since it outlives a recipe that is killed.
                running[task] = subprocess.Popen(shell, env=environment, start_new_session=True, close_fds=False)
                continue
            stop.sleep(None)
            for task, job in list(running.items()):
                if job.poll() is not None:
                    if job.returncode < 0:  # its shell was killed, and left no status but perhaps running children
                        _signal_group(job, signal.SIGKILL)
                    else:
                        statuses[task] = job.returncode
                    del running[task]
    finally:
        _cancel(list(running.values()))
    return statuses


def _cancel(jobs: list[subprocess.Popen[bytes]]) -> None:
    for job in jobs:
        job.terminate()  # its shell passes this on to its process group
    deadline = time.monotonic() + SECONDS_TO_SAVE
    while jobs and time.monotonic() < deadline:
        time.sleep(0.05)
        jobs = [job for job in jobs if job.poll() is None or _signal_group(job, 0)]
    for job in jobs:
        _signal_group(job, signal.SIGKILL)
        job.wait()


def _signal_group(job: subprocess.Popen[bytes], number: int) -> bool:
    """Signal all of a job's processes, and tell whether there were any."""
    try:
        os.killpg(job.pid, number)
    except ProcessLookupError, PermissionError:  # macOS gives the second for a group of zombies
        return False
    return True
