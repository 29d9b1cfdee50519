"""Submit jobs to a scheduler, and wait for them.

Each task leaves its exit status in a file, which is cheap to look for often. The scheduler is asked far less often,
to learn of tasks that ended without leaving one.
"""

import math
import os
import re
import shlex
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from crossdiar.jobs import JOB_SHELL, gpus
from crossdiar.jobs.config import SchedulerConfig
from crossdiar.jobs.request import Request, gpu_count
from crossdiar.jobs.scheduler import Job, JobState, Scheduler, SchedulerError, State, call
from crossdiar.jobs.signals import StopSignals

# How many seconds a job may be seen in a state before the launcher stops waiting. One that has ended gets time for
# its status files to cross a network file system.
PATIENCE = {State.ALIVE: math.inf, State.OUT_OF_REACH: 1800.0, State.STUCK: 10.0, State.ENDED: 10.0}
_SHIPPED_CONFIGS = Path(__file__).resolve().parents[3] / "conf"
_CARRIED_VARIABLES = ("PATH", "CROSSDIAR_ENV", "OMP_NUM_THREADS")  # whatever the config has the scheduler export


def run_on(scheduler: Scheduler, request: Request, stop: StopSignals) -> dict[int, int]:
    """Run the tasks, and return the exit status of each one that ran to its end."""
    config, options = _read_config(scheduler, request)
    submit = [*config.submit_command(options), *scheduler.flags(request), *request.flags]
    num_gpus = gpu_count(config.with_defaults(options))
    log = request.log(request.tasks[0]).absolute()
    with tempfile.TemporaryDirectory(prefix=".jobs-", dir=log.parent, ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        script = folder / _job_name(request)
        script.write_bytes(os.fsencode(_script(scheduler, request, folder, num_gpus)))
        script.chmod(0o755)
        for task in request.tasks:
            request.note(task, f"Submitted with {shlex.join(submit)}")
        # The submitter's own GPUs, if exported, would pass for the ones that the job was assigned.
        answer = call([*submit, str(script)], timeout=300, without=gpus.VARIABLES if num_gpus else ())
        if not (job := re.search(scheduler.job_pattern, answer)):
            raise SchedulerError(f"{submit[0]} printed no job id, but: {answer.strip()}")
        return _Submission(scheduler, request, Job(*job.groups()), folder).finish(stop)


def _read_config(scheduler: Scheduler, request: Request) -> tuple[SchedulerConfig, dict[str, str]]:
    """The config, and the options that it is to turn into flags."""
    options = {name: value for name, value in request.options.items() if name not in scheduler.own_options}
    if not request.placeholder:
        options.pop("max_jobs_run", None)
    nearby = Path("conf", scheduler.config_name)
    config = Path(options.pop("config", nearby if nearby.exists() else _SHIPPED_CONFIGS / scheduler.config_name))
    return SchedulerConfig(config), options


def _job_name(request: Request) -> str:
    """Schedulers name a job after its script. Grid Engine allows few characters, and no digit first."""
    stem = Path(request.log_pattern.replace(request.placeholder or "", "")).stem
    return (re.sub(r"[^A-Za-z0-9_]+", "-", stem).lstrip("-0123456789").rstrip("-") or "job") + ".sh"


def _script(scheduler: Scheduler, request: Request, folder: Path, num_gpus: int) -> str:
    task = f'"${scheduler.task_variable}"' if request.placeholder else "1"

    def numbered(pattern: str) -> str:
        return task.join(map(shlex.quote, pattern.split(request.placeholder) if request.placeholder else [pattern]))

    log, command = numbered(request.log_pattern), numbered(request.command_pattern)
    claim = ["python3", "-I", gpus.__file__] if num_gpus and not scheduler.assigns_gpus else []
    lines = [
        "#!/usr/bin/env bash",
        f"cd {shlex.quote(str(Path.cwd()))} && exec >>{log} 2>&1 || exit 1",
        f'export OMP_NUM_THREADS="${{{scheduler.cores_variable}:-1}}"',
        *(f"export {name}={shlex.quote(os.environ[name])}" for name in _CARRIED_VARIABLES if os.environ.get(name)),
        f"export CROSSDIAR_GPUS={num_gpus}",
        "if [ -f path.sh ]; then . ./path.sh; fi",
        f"exec {shlex.join([*claim, 'bash', str(JOB_SHELL)])} {log} {command} {shlex.quote(str(folder))}/{task}.status",
    ]
    return "\n".join(lines) + "\n"


class _Submission:
    def __init__(self, scheduler: Scheduler, request: Request, job: Job, folder: Path) -> None:
        self._scheduler, self._request, self._job, self._folder = scheduler, request, job, folder
        self._statuses: dict[int, int] = {}
        self._last_seen = JobState(State.ALIVE)

    def finish(self, stop: StopSignals) -> dict[int, int]:
        try:
            self._wait(stop)
        finally:
            if not self._succeeded() and self._last_seen.state != State.ENDED:
                self._cancel()
        verdict = "cancelled by its launcher" if stop.received else self._last_seen.remark
        for task in self._request.tasks:
            if task not in self._statuses:
                self._request.note(task, f"No exit status from job {self._job.id}: {verdict}")
        return self._statuses

    def _wait(self, stop: StopSignals) -> None:
        """Wait for success, or for the scheduler to be done with the job: until then it may requeue a failed task."""
        started = changed = asked = time.monotonic()
        all_reported = False
        while not stop.received:
            self._read_statuses()
            if self._succeeded():
                return
            now = time.monotonic()
            if all_reported != (len(self._statuses) == len(self._request.tasks)):
                all_reported, changed = not all_reported, now
            if now - asked >= _pause(now - changed, fraction=1 / 4, least=1, most=30):
                before, self._last_seen = self._last_seen.state, self._scheduler.look_up(self._job)
                asked = time.monotonic()
                self._refresh_folder()
                if self._last_seen.state != before:
                    changed = asked
                elif asked - changed >= (0 if all_reported and before == State.ENDED else PATIENCE[before]):
                    return self._read_statuses()
            stop.sleep(_pause(now - started, fraction=1 / 20, least=0.05, most=2))

    def _succeeded(self) -> bool:
        return all(self._statuses.get(task) == 0 for task in self._request.tasks)

    def _read_statuses(self) -> None:
        """Success is final. Any other status goes again when its task is rerun."""
        self._statuses = {task: 0 for task, status in self._statuses.items() if status == 0}
        for file in self._folder.glob("*.status"):
            with suppress(OSError, ValueError):  # being written or removed just now
                if int(file.stem) not in self._statuses:
                    self._statuses[int(file.stem)] = int(file.read_text())

    def _refresh_folder(self) -> None:
        """An NFS client keeps showing its old listing of a folder until it changes that folder itself."""
        with suppress(OSError):
            tempfile.NamedTemporaryFile(dir=self._folder).close()

    def _cancel(self) -> None:
        try:
            self._scheduler.cancel(self._job)
        except SchedulerError as error:
            with suppress(OSError):  # after a hang-up there is no terminal
                print(f"job {self._job.id} may still be in the queue: {error}", file=sys.stderr)


def _pause(waited: float, *, fraction: float, least: float, most: float) -> float:
    """Pauses grow with the time waited: a short job is noticed at once, and a long one costs little."""
    return min(max(waited * fraction, least), most)
