"""The program behind utils/run.pl, queue.pl and slurm.pl."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.jobs.request import Request, parse_request
from crossdiar.jobs.signals import StopSignals

USAGE = r"""usage: {name} [options] [JOB=1:N] LOG COMMAND...

Run COMMAND with its output in LOG, and wait for it. With JOB=1:N, run it N times, each with its number in place of
JOB in both COMMAND and LOG. Escape a pipe or a redirect to have it take effect in the job:

  {name} JOB=1:4 exp/log/count.JOB.log sort data/part.JOB \| uniq -c \> exp/count.JOB

options:
  --max-jobs-run N   run at most N jobs at once
  --num-threads N    cores for each job
  --gpu N            GPUs for each job; crossdiar then stops rather than run on the CPU
  --mem SIZE, --time LIMIT, --nodes N
                     what to ask the scheduler for; run.pl ignores these
  --config FILE      how options become the scheduler's flags (conf/queue.conf, conf/slurm.conf)

See docs/cluster.md."""

Runner = Callable[[Request, StopSignals], dict[int, int]]


def main(run: Runner) -> int:
    name, arguments = Path(sys.argv[0]).name, sys.argv[1:]
    if arguments[:1] in (["--help"], ["-h"]):
        print(USAGE.format(name=name))
        return 0
    stop = StopSignals()
    try:
        problem = _launch(parse_request(arguments), run, stop)
    except CrossdiarError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if problem:
        with suppress(OSError):  # after a hang-up there is no terminal
            print(f"{name}: {problem}", file=sys.stderr)
    stop.pass_on()
    return 1 if problem else 0


def _launch(request: Request, run: Runner, stop: StopSignals) -> str | None:
    """Run the jobs, and say what went wrong, if anything did."""
    for task in request.tasks:
        request.note(task, request.command(task), new_log=True)
    statuses = run(request, stop)
    failed = [task for task in request.tasks if statuses.get(task) != 0]
    if not failed:
        return None
    logs = some_of((request.log(task) for task in failed), most=3)
    if stop.received:
        return f"got {stop.received.name} and cancelled its jobs; see {logs}"
    which = "the job" if len(request.tasks) == 1 else f"{len(failed)} of {len(request.tasks)} jobs"
    causes = {f"status {statuses[task]}" if task in statuses else "killed or never started" for task in failed}
    return f"{which} failed ({some_of(sorted(causes))}); see {logs}"
