"""Pack what can be packed when some recordings are faulty, and take that work over in the next run."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text, write_text
from crossdiar.core.shard import Shard
from crossdiar.data.checks import each_recording
from crossdiar.data.samples import as_float
from crossdiar.simulation.bank import Session, read_index, write_part

Sessions = list[tuple[Session, list[np.ndarray]]]  # each clip is float32 of shape (samples,)


def pack_recordings(
    out: Path,
    shard: Shard,
    sample_rate: int,
    names: Sequence[str],
    pack: Callable[[str], Sessions],
    mark: Callable[[str], str],
) -> tuple[int, list[Session]]:
    """Write one job's part of a bank, and return its count of samples and its sessions.

    `pack` gives a recording's clips, and `mark` a fingerprint that changes whenever they would.
    Faulty recordings are named together at the end. The others are then written, unless a whole part stands there.
    """
    part, unfinished = out / f"part.{shard.job}.pcm", out / f".unfinished.{shard.job}.json"
    was_whole = part.with_suffix(".json").exists() and not unfinished.exists()
    earlier = _EarlierRun(part, unfinished)
    marks: dict[str, str] = {}
    packed: list[Session] = []
    faults: list[CrossdiarError] = []

    def sessions_of(name: str) -> Sessions:
        own = mark(name)
        found = earlier.sessions(name) if earlier.marks.get(name) == own else pack(name)
        marks[name] = own
        packed.extend(session for session, _ in found)
        return found

    def sessions() -> Iterator[tuple[Session, list[np.ndarray]]]:
        try:
            for _, found in each_recording(names, sessions_of, "packing"):
                yield from found
        except CrossdiarError as error:
            if was_whole or not marks:
                raise
            faults.append(error)
        unfinished.unlink(missing_ok=True)  # its marks are those of the part that is about to be replaced

    samples = write_part(out, shard, sample_rate, sessions())
    if faults:
        write_text(unfinished, json.dumps(marks))
        raise CrossdiarError(f"{faults[0]}\n{out} holds the other {len(marks)}; a new run packs only what has changed")
    return samples, packed


class _EarlierRun:
    """The recordings that a run packed before it stopped at faulty ones."""

    def __init__(self, part: Path, unfinished: Path) -> None:
        self._part, self._places = part, defaultdict(list)
        self.marks: dict[str, str] = {}
        if unfinished.exists() and all(part.with_suffix(ending).exists() for ending in (".pcm", ".npy", ".json")):
            self.marks = json.loads(read_text(unfinished))
            sessions, clips = read_index(part)
            groups = np.split(clips, np.searchsorted(clips["session"], np.arange(1, len(sessions))))
            for session, own in zip(sessions, groups, strict=False):
                self._places[session.recording].append((session, own))

    def sessions(self, name: str) -> Sessions:
        return [(session, [self._read(clip) for clip in clips]) for session, clips in self._places[name]]

    def _read(self, clip: np.void) -> np.ndarray:
        return as_float(np.fromfile(self._part, np.int16, clip["length"], offset=2 * int(clip["offset"])))
