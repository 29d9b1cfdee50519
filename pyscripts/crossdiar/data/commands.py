"""The commands of a wav.scp or a manifest. A shell runs one only when allowed; those that just read need none."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.source_kinds import ArkEntry, AudioSource, Mix, on_track

NO_AUDIO = "echo only features were stored >&2; false"  # the wav.scp entry of a mixture that was never rendered

# Words in which a shell would do nothing but take the quotes off.
_LITERAL = re.compile(r"""(?:[^|&;<>()$`\\"'*?\[\]{}~#!\n\r\0]|'[^'\0]*'|"[^"$`\\\0]*"|\\[^\n\0])*""")
_THROUGH_WAV = re.compile(r"\((.*)\) \| crossdiar wav((?: --channel [1-9]\d{0,3})*) /dev/stdin", re.DOTALL)
_SPH2PIPE_OPTIONS = re.compile(r"(?:(?:-[pua]|-c ?[12]|-f ?(?:wav|rif|sph|aif|mac|au)|-[ts] ?[\d.]*:[\d.]*) )*")
_MOST_NESTING = 8

_allowed = ContextVar("commands are allowed", default=False)


class _AllowedCommand(str):
    """It keeps its permission in other threads and processes, which do not see the context. No file can hold that."""

    __slots__ = ()


@contextmanager
def allow_commands(allowed: bool = True) -> Iterator[None]:
    """Trust the data folders that are opened within the block."""
    token = _allowed.set(allowed)
    try:
        yield
    finally:
        _allowed.reset(token)


def as_command(text: str) -> str:
    """A command that was read from a data folder just now."""
    return _AllowedCommand(text) if _allowed.get() else text


def _is_allowed(command: str) -> bool:
    return isinstance(command, _AllowedCommand) or _allowed.get()


def wav_command(sources: Sequence[AudioSource], channels: Sequence[int] = ()) -> str:
    """A command that mixes down files, or one command's output. `channels` count from 1."""
    words = ["crossdiar", "wav", *(word for channel in channels for word in ("--channel", str(channel)))]
    if isinstance(inner := sources[0], str):
        return type(inner)(f"({inner}) | {' '.join(words)} /dev/stdin")
    return shlex.join([*words, *map(str, sources)])


def file_or_entry(name: str) -> Path | ArkEntry:
    """`wav.ark:1234` is the entry at that byte, unless a file has that very name."""
    if (match := re.fullmatch(r"(.+):([0-9]{1,15})", name)) and not os.path.lexists(name):
        return ArkEntry(Path(match[1]), int(match[2]))
    return Path(name)


def parse_wav_command(command: str) -> Mix | None:
    """What a plain `crossdiar wav` reads, or None for any other command."""
    if (match := _THROUGH_WAV.fullmatch(command)) and command.count("/dev/stdin") <= _MOST_NESTING:
        if not (parse_wav_command(inner := match[1]) or _sph2pipe_words(inner)):
            return None
        return Mix((type(command)(inner),), tuple(map(int, match[2].split()[1::2])))
    if (words := _literal_words(command))[:2] != ["crossdiar", "wav"]:
        return None
    numbers: dict[str, list[int]] = {"--channel": [], "--track": []}
    files, rest = [], iter(words[2:])
    for word in rest:
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            files.append(file_or_entry(word))
        elif option in numbers and re.fullmatch("[0-9]{1,4}", value := value or next(rest, "")):
            numbers[option].append(int(value))
        else:
            return None
    track = numbers["--track"][-1] if numbers["--track"] else None
    return Mix(tuple(on_track(file, track) for file in files), tuple(numbers["--channel"])) if files else None


def _literal_words(command: str) -> list[str]:
    return shlex.split(command) if _LITERAL.fullmatch(command) else []


def _sph2pipe_words(command: str) -> list[str]:
    """The words of an sph2pipe with known options and one file, or else none. A second file would be output."""
    if len(words := _literal_words(command)) < 2 or Path(words[0]).name != "sph2pipe" or words[-1].startswith("-"):
        return []
    options = words[1:-1]
    plain = _SPH2PIPE_OPTIONS.fullmatch("".join(f"{word} " for word in options)) and " " not in "".join(options)
    return words if plain else []


@contextmanager
def output_of(command: str) -> Iterator[IO[bytes]]:
    """Run a command, and give what it printed in a file that has no name on the disk."""
    if command == NO_AUDIO:
        raise CrossdiarError("it has no audio: only features were stored")
    # Commands that we write call `crossdiar wav`, which is installed beside Python but need not be on PATH.
    environment = {**os.environ, "PATH": os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])}
    words = ["bash", "-o", "pipefail", "-c", command] if _is_allowed(command) else _without_shell(command)
    with tempfile.TemporaryFile() as output:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, env=environment)
        complaint = done.stderr.decode(errors="replace").strip()[-500:]
        # As in Kaldi, a command may stop reading the one before it.
        unread = done.returncode == 128 + signal.SIGPIPE or "broken pipe" in complaint.lower()
        if done.returncode and not (unread and output.tell()):
            raise CrossdiarError(f"`{command}` failed with status {done.returncode}: {complaint}")
        yield output


def _without_shell(command: str) -> list[str]:
    """The user's own sph2pipe is run, and never one that the entry points to or that lies in the working directory."""
    folders = [folder for folder in (*os.get_exec_path(), str(Path(sys.executable).parent)) if folder.startswith("/")]
    words = _sph2pipe_words(command)
    if words and (program := shutil.which("sph2pipe", path=os.pathsep.join(folders))):
        return [program, *words[1:]]
    if words[:1] == ["sph2pipe"]:
        raise CrossdiarError(f"`{command}` needs sph2pipe, which is not on PATH")
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in command)
    raise CrossdiarError(
        f"did not run the shell command `{shown}`; if you trust it, pass --allow-commands"
        " (in Python, open the folder within crossdiar.data.commands.allow_commands())"
    )
