"""A bank: clips of speech, noise or room responses, decoded once and then read by offset.

Each job writes a part: part.N.pcm (16-bit samples), part.N.npy (its clips) and part.N.json (whose they are).
Rendering reads only the samples that it needs, so a bank may be far larger than memory.
"""

import bisect
import itertools
import json
import os
import weakref
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none, atomic_path, read_text, write_text
from crossdiar.core.shard import Shard
from crossdiar.data.audio import to_int16
from crossdiar.data.samples import as_float

CLIP = np.dtype([("offset", "i8"), ("length", "i4"), ("power", "f4"), ("session", "i4")])


class Session(NamedTuple):
    """The clips of one speaker in one recording, played at one speed. Noises and responses have no speaker."""

    speaker: str
    speed: float
    recording: str


@all_or_none()
def write_part(path: Path, shard: Shard, sample_rate: int, sessions: Iterable[tuple[Session, list[np.ndarray]]]) -> int:
    """Write one job's clips, and return how many samples they hold."""
    names: list[Session] = []
    tables, offset = [np.zeros(0, CLIP)], 0
    with atomic_path(path / f"part.{shard.job}.pcm") as scratch, scratch.open("wb") as file:
        for session, clips in sessions:
            rows = []
            for clip in map(to_int16, clips):
                file.write(clip.data)
                rows.append((offset, len(clip), np.square(as_float(clip)).mean(), len(names)))
                offset += len(clip)
            tables.append(np.array(rows, CLIP))
            names.append(session)
    with atomic_path(path / f"part.{shard.job}.npy") as scratch:
        np.save(scratch, np.concatenate(tables))
    index = {"parts": shard.jobs, "sample_rate": sample_rate, "sessions": names}
    write_text(path / f"part.{shard.job}.json", json.dumps(index))
    return offset


def read_index(part: Path) -> tuple[list[Session], np.ndarray]:
    """The sessions of one part.N.pcm, and its table of clips."""
    sessions = json.loads(read_text(part.with_suffix(".json")))["sessions"]
    return list(map(Session._make, sessions)), np.load(part.with_suffix(".npy"))


class Bank:
    """Offsets count samples through all the parts, as if they were one file."""

    def __init__(self, path: Path) -> None:
        if not (path / "part.1.json").is_file():
            raise CrossdiarError(f"{path}: not a bank; make one with `crossdiar pack`")
        self.path = path
        first = json.loads(read_text(path / "part.1.json"))
        self.sample_rate: int = first["sample_rate"]
        self._parts = [path / f"part.{job}.pcm" for job in range(1, first["parts"] + 1)]
        self._starts = [0, *itertools.accumulate(part.stat().st_size // 2 for part in self._parts)]
        self.samples = self._starts[-1]
        self._descriptors: dict[int, int] = {}

    @cached_property
    def _index(self) -> tuple[list[Session], np.ndarray]:
        sessions: list[Session] = []
        tables = []
        for part, start in zip(self._parts, self._starts, strict=False):
            own_sessions, clips = read_index(part)
            clips["offset"] += start
            clips["session"] += len(sessions)
            tables.append(clips)
            sessions += own_sessions
        return sessions, np.concatenate(tables)

    @property
    def sessions(self) -> list[Session]:
        return self._index[0]

    @property
    def clips(self) -> np.ndarray:
        return self._index[1]

    def session_spans(self) -> tuple[np.ndarray, np.ndarray]:
        """Each session's offset and length. Its clips lie end to end, so it can be read as one, without its pauses."""
        lengths = np.bincount(self.clips["session"], self.clips["length"], len(self.sessions)).astype(np.int64)
        return np.cumsum(lengths) - lengths, lengths

    def read_clip(self, buffer: np.ndarray, clip: int, first: int) -> None:
        """Fill the buffer from `first` samples into a clip. What lies beyond the clip's ends is left as it is."""
        offset, length, *_ = self.clips[clip].item()
        begin, end = max(first, 0), min(first + len(buffer), length)
        self.read_into(buffer[begin - first : end - first], offset + begin)

    def read_looped(self, buffer: np.ndarray, offset: int, length: int, first: int) -> None:
        """Fill the buffer by repeating the `length` samples at `offset`, starting `first` samples into them."""
        done = 0
        while done < len(buffer):
            place = (first + done) % length
            self.read_into(filled := buffer[done : done + length - place], offset + place)
            done += len(filled)

    def read_into(self, buffer: np.ndarray, offset: int) -> None:
        """Fill an int16 buffer with the samples from `offset` on."""
        part = bisect.bisect_right(self._starts, offset) - 1
        if part not in self._descriptors:
            self._descriptors[part] = os.open(self._parts[part], os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptors[part])
        if os.preadv(self._descriptors[part], [buffer.data], 2 * (offset - self._starts[part])) != buffer.nbytes:
            raise CrossdiarError(f"{self._parts[part]}: is cut short; pack it again")
