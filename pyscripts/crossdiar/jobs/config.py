"""Kaldi's queue.conf and slurm.conf, which turn a launcher's options into a scheduler's flags."""

import os
import re
import shlex
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of, suggestion
from crossdiar.core.files import read_text

_LINE_FORMS = "'command TEXT', 'option NAME=VALUE [TEXT]' or 'default NAME=VALUE'"


class SchedulerConfig:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._command: list[str] = []
        self._defaults: dict[str, str] = {}
        self._rules: dict[str, dict[str, list[str]]] = {}  # flags, by option and then by value or "*"
        for number, line in enumerate(read_text(path).splitlines(), 1):
            try:
                self._read_line(shlex.split(line, comments=True))
            except ValueError as error:
                raise CrossdiarError(f"{path}:{number}: {error}: {line.strip()}") from None
        if not self._command:
            raise CrossdiarError(f"{path}: no 'command' line to say how jobs are submitted")

    def with_defaults(self, options: dict[str, str]) -> dict[str, str]:
        """Defaults come first, so that the flags of given options override theirs."""
        return {name: value for name, value in self._defaults.items() if name not in options} | options

    def submit_command(self, options: dict[str, str]) -> list[str]:
        words = [os.path.expandvars(word) for word in self._command]
        for name, value in self.with_defaults(options).items():
            words += [value.join(map(os.path.expandvars, word.split("$0"))) for word in self._flags(name, value)]
        return words

    def _read_line(self, words: list[str]) -> None:
        if not words:
            return
        kind, *rest = words
        setting = re.fullmatch(r"(\w[\w-]*)=(.+)", rest[0]) if rest else None
        if kind == "command" and rest:
            self._command = rest
        elif kind == "option" and setting:
            self._rules.setdefault(setting[1].replace("-", "_"), {})[setting[2]] = rest[1:]
        elif kind == "default" and setting and len(rest) == 1:
            self._defaults.setdefault(setting[1].replace("-", "_"), setting[2])
        else:
            raise ValueError(f"expected {_LINE_FORMS}")

    def _flags(self, name: str, value: str) -> list[str]:
        option = _as_option(name)
        if name not in self._rules:
            nearest = suggestion(option, map(_as_option, self._rules))
            raise CrossdiarError(f"{self.path}: no 'option {name}=...' line describes {option}{nearest}")
        rules = self._rules[name]
        if value not in rules and "*" not in rules:
            raise CrossdiarError(f"{self.path}: {option} takes {some_of(rules)}, not '{value}'")
        return rules[value if value in rules else "*"]


def _as_option(name: str) -> str:
    return "--" + name.replace("_", "-")
