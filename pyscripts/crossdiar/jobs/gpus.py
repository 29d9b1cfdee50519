"""Give a Grid Engine job GPUs of its own, and then become its shell: gpus.py bash job.sh LOG COMMAND STATUS_FILE

Grid Engine counts a host's GPUs but hides none, so every job would take the first. This file runs on the node as a
script, and imports only the standard library.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
from typing import NamedTuple

_ASSIGNMENTS = ("SGE_HGR_gpu", "SGE_HGR_gpu_card", "SGE_GPU")  # of resource maps, and of many sites' prologs
VARIABLES = ("CUDA_VISIBLE_DEVICES", *_ASSIGNMENTS)


class Gpu(NamedTuple):
    number: str
    uuid: str  # CUDA and nvidia-smi may number the GPUs differently, but agree on this
    used_megabytes: int


def list_gpus() -> list[Gpu]:
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.used", "--format=csv,noheader,nounits"]
    done = subprocess.run(query, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"nvidia-smi failed: {' '.join((done.stdout + done.stderr).split())}")
    rows = (line.split(", ") for line in done.stdout.splitlines() if line.count(", ") == 2)
    return [Gpu(number, uuid, int(used) if used.isdecimal() else 0) for number, uuid, used in rows]


def choose_gpus(count: int) -> list[Gpu]:
    """Those that the scheduler names. Failing that, the emptiest that no other job has claimed."""
    gpus = list_gpus()
    names = next(filter(None, map(os.environ.get, _ASSIGNMENTS)), "").replace(",", " ").split()
    assigned = [gpu for gpu in gpus if {gpu.number, f"gpu{gpu.number}", gpu.uuid}.intersection(names)]
    if len(assigned) >= count:  # where a cgroup hides the other GPUs, the job's own are numbered anew from 0
        return assigned
    claimed: list[Gpu] = []
    for gpu in sorted(gpus, key=lambda gpu: gpu.used_megabytes):
        if len(claimed) < count and _claim(gpu):
            claimed.append(gpu)
    if len(claimed) < count:
        raise OSError(f"the job needs {count} of this host's {len(gpus)} GPUs, and {len(claimed)} are free")
    return claimed


def _claim(gpu: Gpu) -> bool:
    """An abstract socket's name is a lock that all of a host's users share, and that no job can leave behind."""
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(f"\0crossdiar-{gpu.uuid}")
        except OSError:
            return False
        os.set_inheritable(lock.detach(), True)
    return True


def main(shell: list[str]) -> None:
    # A site that sets the variable has chosen already. With no driver, the job's own program reports that.
    if "CUDA_VISIBLE_DEVICES" not in os.environ and shutil.which("nvidia-smi"):
        try:
            gpus = choose_gpus(int(os.environ["CROSSDIAR_GPUS"]))
        except OSError as error:
            print(f"queue.pl: {error}", flush=True)
            shell[-2] = "false"  # the shell still logs the failure, and leaves its status
        else:
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.uuid for gpu in gpus)
            print(f"# GPUs: {' '.join(gpu.number for gpu in gpus)}", flush=True)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, which the job would inherit
        signal.signal(number, signal.SIG_DFL)
    os.execvp(shell[0], shell)


if __name__ == "__main__":
    main(sys.argv[1:])
