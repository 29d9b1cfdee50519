"""Slurm's commands and job states."""

from pathlib import Path

from crossdiar.jobs.request import Request
from crossdiar.jobs.scheduler import Job, JobState, Scheduler, SchedulerError, State, call

_FINAL_STATES = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
_DEAD_ENDS = {  # reasons for which a job stays pending for good
    "BadConstraints",
    "DependencyNeverSatisfied",
    "JobHoldMaxRequeue",
    "PartitionTimeLimit",
    "launch failed requeued held",
}


class Slurm(Scheduler):
    config_name = "slurm.conf"
    task_variable = "SLURM_ARRAY_TASK_ID"
    cores_variable = "SLURM_CPUS_ON_NODE"
    job_pattern = r"(?m)^(?:Submitted batch job )?(\d+)(?:$|(?:;| on cluster )(\S+))"  # with --parsable or without
    own_options = ("max_jobs_run",)

    def flags(self, request: Request) -> list[str]:
        flags = ["--open-mode=append", f"--output={_output_pattern(request)}"]
        if request.placeholder:
            limit = f"%{request.options['max_jobs_run']}" if "max_jobs_run" in request.options else ""
            flags.append(f"--array={request.tasks[0]}-{request.tasks[-1]}{limit}")
        return flags

    def task_states(self, job: Job) -> list[JobState]:
        try:
            listing = call(["squeue", *_where(job), "--noheader", "--states=all", "--format=%T %r", f"--jobs={job.id}"])
        except SchedulerError as error:
            if "Invalid job id" in str(error):  # Slurm forgets a job some minutes after its end
                return []
            raise
        # Some versions head the list with the cluster's name, --noheader or not.
        return [_task_state(line) for line in listing.splitlines() if line and not line.startswith("CLUSTER: ")]

    def cancel(self, job: Job) -> None:
        call(["scancel", *_where(job), job.id])


def _where(job: Job) -> list[str]:
    return [f"--clusters={job.cluster}"] if job.cluster else []


def _task_state(line: str) -> JobState:
    state, _, reason = line.partition(" ")
    if state == "COMPLETED":
        return JobState(State.ENDED)
    if state in _FINAL_STATES:
        return JobState(State.ENDED, state)
    return JobState(State.STUCK if state == "PENDING" and reason in _DEAD_ENDS else State.ALIVE, line)


def _output_pattern(request: Request) -> str:
    """The log as sbatch spells it. Slurm writes there why it ended a job."""
    folder, log = str(Path.cwd()).replace("%", "%%"), request.log_pattern.replace("%", "%%")
    pattern = str(Path(folder, log.replace(request.placeholder, "%a") if request.placeholder else log))
    return "/dev/null" if "\\" in pattern else pattern  # sbatch has no way to spell a backslash
