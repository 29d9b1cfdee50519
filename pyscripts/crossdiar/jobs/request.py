"""Kaldi's launcher command line: [options] [JOB=1:N] LOG COMMAND..."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError
from crossdiar.jobs.quoting import shell_command

_VALUES_TAKEN = {"-V": 0, "-pe": 2}  # every other option takes one


class Request(NamedTuple):
    """What a launcher was asked to run. A job that is no array has the single task 1."""

    options: dict[str, str]  # --num-threads 2 is {"num_threads": "2"}
    flags: list[str]  # single-dash options and their values, for the scheduler
    placeholder: str | None  # the JOB of JOB=1:N
    tasks: range
    log_pattern: str
    command_pattern: str  # quoted for bash

    def log(self, task: int) -> Path:
        return Path(self._numbered(self.log_pattern, task))

    def command(self, task: int) -> str:
        return self._numbered(self.command_pattern, task)

    def note(self, task: int, text: str, *, new_log: bool = False) -> None:
        """Write a remark in a task's log, with # before each line to set it apart from the job's output."""
        self.log(task).parent.mkdir(parents=True, exist_ok=True)
        with self.log(task).open("wb" if new_log else "ab") as log:
            log.writelines(b"# %s\n" % line for line in os.fsencode(text).splitlines())

    def _numbered(self, pattern: str, task: int) -> str:
        return pattern.replace(self.placeholder, str(task)) if self.placeholder else pattern


def gpu_count(options: dict[str, str]) -> int:
    """How many GPUs the options ask for on a node. Slurm also takes a model's name, as in `--gpu a100:2`."""
    count = options.get("gpu", "0").rpartition(":")[2]
    return int(count) if count.isdecimal() else 1


def parse_request(arguments: list[str]) -> Request:
    words = list(arguments)
    options: dict[str, str] = {}
    flags: list[str] = []
    placeholder, tasks = None, range(1, 2)
    while words:
        if words[0].startswith("-"):
            _take_option(words, options, flags)
        elif placeholder is None and re.fullmatch(r"[A-Za-z_]\w*=[^/.]*", words[0]):
            placeholder, tasks = _parse_range(words.pop(0))
        else:
            break
    if len(words) < 2:
        raise CrossdiarError("expected [options] [JOB=1:N] LOG COMMAND...; see --help")
    if len(tasks) > 1 and placeholder and placeholder not in words[0]:
        raise CrossdiarError(f"{words[0]}: {len(tasks)} jobs would share this log; put {placeholder} in its name")
    return Request(options, flags, placeholder, tasks, words[0], shell_command(words[1:]))


def _take_option(words: list[str], options: dict[str, str], flags: list[str]) -> None:
    if words[0].startswith("--"):
        words[:1] = words[0].split("=", 1)
    switch = words.pop(0)
    count = _VALUES_TAKEN.get(switch, 1)
    values, words[:] = words[:count], words[count:]
    if len(values) < count or any(value.startswith("--") for value in values):
        raise CrossdiarError(f"{switch} needs {'a value' if count == 1 else 'two values'}")

    if switch == "-tc":
        switch = "--max-jobs-run"
    if switch in ("--max-jobs-run", "--num-threads") and not re.fullmatch(r"0*[1-9][0-9]*", values[0]):
        raise CrossdiarError(f"{switch} takes a whole number above 0, not '{values[0]}'")
    name = switch[2:].replace("-", "_")
    if name == "max_jobs_run":  # both the user and a step may set a limit, and both limits hold
        options[name] = min(values[0], options.get(name, values[0]), key=int)
    elif switch.startswith("--"):
        options[name] = values[0]
    elif switch != "-sync":  # the launcher does the waiting
        flags += [switch, *values]


def _parse_range(word: str) -> tuple[str, range]:
    match = re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", word)
    if not match or not 1 <= int(match[2]) <= int(match[3] or match[2]):
        raise CrossdiarError(f"{word}: a job range is NAME=FIRST:LAST, with 1 <= FIRST <= LAST")
    return match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
