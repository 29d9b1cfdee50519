"""Stands in for `python -m crossdiar` under torchrun: meets the other processes, and reports what it was given."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as distributed

stop_requests = []
signal.signal(signal.SIGTERM, lambda number, _: stop_requests.append(number))
distributed.init_process_group("gloo")
rank = distributed.get_rank()
total = torch.tensor(rank + 1)
distributed.all_reduce(total)
report = {
    "total": total.item(),
    "arguments": sys.argv[1:],
    "threads": os.environ["OMP_NUM_THREADS"],
    "node": os.environ.get("SLURMD_NODENAME"),
}
Path(f"rank{rank}").write_text(json.dumps(report) + "\n")

if "--until-stopped" in sys.argv:
    for _ in range(3000):
        time.sleep(0.1)
        if stop_requests:
            distributed.barrier()
            time.sleep(1)
            Path(f"saved{rank}").touch()
            sys.exit(75)
distributed.destroy_process_group()
