"""Features in Kaldi's ark and scp files, with a note of the settings that made them."""

import os
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import kaldiio
import numpy as np

from crossdiar.config import FeatureConfig, read_yaml, validate, write_yaml
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import all_or_none, atomic_path, remove
from crossdiar.core.overwriting import is_stream
from crossdiar.data.checks import each_recording
from crossdiar.data.kaldi import read_table, speaker_tables, write_table, write_tables
from crossdiar.data.outputs import claim

SETTINGS = "features.yaml"
_MATRIX, _HEADER = b"\0BFM ", struct.Struct("<5sbibi")  # then the rows and the columns, each after its size in bytes


def write_features(
    path: Path, job: int, names: Sequence[str], blocks_of: Callable[[str], Iterable[np.ndarray]], bins: int
) -> None:
    """Write one job's feats.JOB.ark and feats.JOB.scp, a block at a time. kaldiio would hold a recording twice."""
    ark = path.absolute() / f"feats.{job}.ark"
    with all_or_none(), atomic_path(ark) as scratch, scratch.open("wb") as file:

        def append(name: str) -> str:
            file.write(f"{name} ".encode())
            offset = file.seek(_HEADER.size, os.SEEK_CUR) - _HEADER.size
            frames = sum(file.write(block.astype("<f4").data) for block in blocks_of(name)) // (4 * bins)
            file.seek(offset)
            file.write(_HEADER.pack(_MATRIX, 4, frames, 4, bins))
            file.seek(0, os.SEEK_END)
            return f"{ark}:{offset}"

        entries = dict(each_recording(names, append, "extracting Fbank"))
        write_table(ark.with_suffix(".scp"), entries)
        remove(path / SETTINGS)  # until the jobs are joined, the folder's feats.scp points at other frames


def has_own_scp(ark: Path) -> bool:
    """Whether the scp of the same name is this ark's index, and nothing else."""
    scp = ark.with_suffix(".scp")
    entry = re.compile(rb"\S+\s+(.*/)?" + re.escape(os.fsencode(ark.name)) + rb":\d+")
    return scp.is_file() and all(map(entry.fullmatch, scp.read_bytes().splitlines()))


def write_ark(path: Path, matrices: Iterable[tuple[str, np.ndarray]]) -> None:
    """With its scp beside it, unless it is a pipe or a device."""
    ark, entries = path.absolute(), {}
    with all_or_none():
        with atomic_path(ark) as scratch, scratch.open("wb") as file:
            for name, matrix in matrices:
                entries[name] = f"{ark}:{file.tell() + len(name.encode()) + 1}"
                kaldiio.save_ark(file, {name: np.asarray(matrix, np.float32)})
        if not is_stream(ark):
            write_table(ark.with_suffix(".scp"), entries)


def join_features(path: Path, jobs: int, config: FeatureConfig) -> None:
    """Add the jobs' features to the data folder at `path`."""
    parts = [read_table(path / f"feats.{job}.scp") for job in range(1, jobs + 1)]
    entries = {name: entry for part in parts for name, entry in part.items()}
    names = read_table(path / "wav.scp") if (path / "wav.scp").exists() else entries
    if missing := sorted(names.keys() - entries.keys()):
        raise CrossdiarError(f"{path}: jobs 1 to {jobs} left no features for {some_of(missing)}; run them all")
    if (path / "segments").exists():
        # Kaldi keys features by utterance, and ours are of whole recordings. The rttm still has the labels.
        write_tables(path, speaker_tables({name: name for name in names}))
        remove(path / "segments")
    write_tables(path, {"feats.scp": {name: entries[name] for name in names}})
    write_yaml(claim(path, SETTINGS), config)


def has_features(path: Path, config: FeatureConfig) -> bool:
    """Another tool's feats.scp does not count, as nothing says how it was made."""
    settings = path / SETTINGS
    return settings.is_file() and validate(FeatureConfig, read_yaml(settings), settings) == config


class FeatureStore:
    """Reads just the frames that are asked for. kaldiio's reader would unpickle an ark that told it to."""

    def __init__(self, path: Path) -> None:
        self._places: dict[str, tuple[Path, int, int]] = {}
        self.frames: dict[str, int] = {}
        for name, entry in read_table(path / "feats.scp").items():
            location, _, offset = entry.rpartition(":")
            ark = path / Path(location).name  # so that the folder may be moved
            with ark.open("rb") as file:
                file.seek(int(offset))
                kind, _, self.frames[name], _, bins = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
                if kind != _MATRIX or file.tell() + 4 * bins * self.frames[name] > ark.stat().st_size:
                    raise CrossdiarError(f"{ark}: the features of {name} are damaged; extract them again")
                self._places[name] = (ark, file.tell(), bins)

    def read(self, name: str, start: int = 0, count: int | None = None) -> np.ndarray:
        ark, offset, bins = self._places[name]
        left = max(self.frames[name] - start, 0)
        frames = left if count is None else min(count, left)
        return np.fromfile(ark, "<f4", frames * bins, offset=offset + 4 * bins * start).reshape(frames, bins)
