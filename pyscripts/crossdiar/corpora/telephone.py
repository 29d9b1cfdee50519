"""What the LDC's telephone corpora share: SPHERE files, with one speaker on each side of a call."""

import logging
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi

CHANNELS = {"A": 1, "B": 2}

log = logging.getLogger(__name__)


class Side(NamedTuple):
    speaker: str
    call: str
    file: Path
    channel: int


def require_sph2pipe() -> None:
    if not shutil.which("sph2pipe"):
        raise CrossdiarError(
            "sph2pipe is not on PATH, and nothing else here decodes the LDC's compressed SPHERE files; "
            "build it from https://github.com/burrmill/sph2pipe, or take the one in Kaldi's tools/"
        )


def sphere_command(file: Path, channel: int | None = None) -> str:
    return shlex.join(["sph2pipe", "-f", "wav", "-p", *(["-c", str(channel)] if channel else []), str(file)])


def write_sides(sides: Iterable[Side], out: Path) -> None:
    """One recording a side. With utt2spk and no segments, the folder goes through speech detection."""
    folder = DataFolder(out, {})
    for speaker, call, file, channel in sides:
        name = f"{speaker}-{call}-{channel}"
        folder.audio[name], folder.speakers[name] = sphere_command(file, channel), speaker
    write_kaldi(folder, out)
    log.info("%s: %d sides of calls, %d speakers", out, len(folder.audio), len({*folder.speakers.values()}))
