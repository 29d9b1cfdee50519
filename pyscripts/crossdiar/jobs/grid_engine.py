"""Grid Engine's commands and job states."""

import getpass
from xml.etree import ElementTree

from crossdiar.jobs.request import Request
from crossdiar.jobs.scheduler import Job, JobState, Scheduler, SchedulerError, State, call


class GridEngine(Scheduler):
    config_name = "queue.conf"
    task_variable = "SGE_TASK_ID"
    cores_variable = "NSLOTS"
    job_pattern = r"(?m)^(?:Your job(?:-array)? )?(\d+)(?:$|\.\d+-| \()"  # with -terse or without
    assigns_gpus = False

    def flags(self, request: Request) -> list[str]:
        # The job changes folder and opens its log by itself: to qsub a dollar sign, colon or comma in a path is syntax.
        flags = ["-wd", "/", "-o", "/dev/null", "-e", "/dev/null"]
        if request.placeholder:
            flags += ["-t", f"{request.tasks[0]}-{request.tasks[-1]}"]
        return flags

    def task_states(self, job: Job) -> list[JobState]:
        listing = call(["qstat", "-xml", "-f", "-ne", "-s", "prs", "-u", getpass.getuser()])
        try:
            root = ElementTree.fromstring(listing)
        except ElementTree.ParseError as error:
            raise SchedulerError(f"qstat's answer is not XML: {error}") from None
        return [
            _task_state(task.findtext("state", ""), queue)
            for queue in root.iterfind(".//job_list/..")  # a queue on a node, or the list of waiting jobs
            for task in queue.iterfind(f"job_list[JB_job_number='{job.id}']")
        ]

    def cancel(self, job: Job) -> None:
        call(["qdel", job.id])


def _task_state(state: str, queue: ElementTree.Element) -> JobState:
    if "u" in queue.findtext("state", ""):  # a job on a dead node stays listed as running
        return JobState(State.OUT_OF_REACH, f"no contact with {queue.findtext('name')}")
    return JobState(State.STUCK if "E" in state else State.ALIVE, f"in state {state}")
