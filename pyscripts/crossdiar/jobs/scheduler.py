"""What a launcher needs to know about a scheduler."""

import os
import subprocess
from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError
from crossdiar.jobs.request import Request


class State(Enum):
    """How a job stands. An array has the first of these that holds for any of its tasks."""

    ALIVE = auto()  # waiting, running, suspended or held on purpose
    OUT_OF_REACH = auto()  # the scheduler, or the job's node, gives no answer
    STUCK = auto()  # listed, but it will not run until someone steps in
    ENDED = auto()


class JobState(NamedTuple):
    state: State
    remark: str = ""  # the scheduler's own words


class Job(NamedTuple):
    id: str
    cluster: str | None = None  # where it went, if the submit command says so. An id is unique only within a cluster


class SchedulerError(CrossdiarError):
    """One of the scheduler's commands failed or hung."""


class Scheduler(ABC):
    config_name: str
    task_variable: str  # in a job's environment: its number in the array
    cores_variable: str  # and the cores that it was given
    job_pattern: str  # finds the fields of a Job in what the submit command prints
    own_options: tuple[str, ...] = ()  # options that need no line in the config
    assigns_gpus = True  # rather than only count them

    @abstractmethod
    def flags(self, request: Request) -> list[str]:
        """The flags that set up the array and the scheduler's own output."""

    @abstractmethod
    def task_states(self, job: Job) -> list[JobState]:
        """What the scheduler lists of a job's tasks. Raises SchedulerError if it gives no answer."""

    @abstractmethod
    def cancel(self, job: Job) -> None:
        """Raises SchedulerError if the scheduler refuses or gives no answer."""

    def look_up(self, job: Job) -> JobState:
        try:
            task_states = self.task_states(job)
        except SchedulerError as error:
            return JobState(State.OUT_OF_REACH, str(error))
        state = next((state for state in State if any(seen.state == state for seen in task_states)), State.ENDED)
        remarks = sorted({seen.remark for seen in task_states if seen.state == state and seen.remark})
        return JobState(state, ", ".join(remarks) or "no longer in the queue")


def call(command: list[str], timeout: float = 60, without: tuple[str, ...] = ()) -> str:
    """Run one of the scheduler's commands, less the variables that start with `without`, and return what it prints."""
    # A user's default filters would hide a job from squeue, or keep scancel off it.
    hidden = ("SQUEUE_", "SCANCEL_", *without)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    try:
        done = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=timeout,
            start_new_session=True,  # Ctrl-C during a submission must not lose the id of the job to cancel
        )
    except subprocess.TimeoutExpired:
        raise SchedulerError(f"{command[0]} gave no answer in {timeout:g} seconds") from None
    except OSError as error:
        raise SchedulerError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        said = " ".join((done.stderr + done.stdout).split()) or f"status {done.returncode}"
        raise SchedulerError(f"{command[0]} failed: {said}")
    return done.stdout
