"""Systems from outside a run, of which only the RTTM is known."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError, some_of, suggestion
from crossdiar.data.rttm import Tracks, read_tracks
from crossdiar.scoring.report.experiment import OUTSIDE, DataSet, Experiment, System

log = logging.getLogger(__name__)


class Outside(NamedTuple):
    name: str
    set: str  # empty for every set that has any of its recordings
    files: list[Path]

    @classmethod
    def parse(cls, text: str) -> Outside:
        """NAME=PATH or NAME:SET=PATH, where PATH is an RTTM file or a folder of them."""
        left, _, path = text.partition("=")
        name, _, data = left.partition(":")
        if not (name.strip() and name.isprintable() and path):
            raise CrossdiarError(f"--rttm {text}: expected NAME=PATH, such as pyannote=out/pyannote.rttm")
        files = sorted(Path(path).glob("[!.]*.[rR][tT][tT][mM]")) if Path(path).is_dir() else [Path(path)]
        if not files:
            raise CrossdiarError(f"{path}: has no .rttm file")
        return cls(name, data, files)


def add_outside(experiment: Experiment, systems: Sequence[Outside], reserved: Sequence[str]) -> None:
    taken = {*reserved, *(system.name for system in experiment.systems)}
    for name in dict.fromkeys(system.name for system in systems):
        if name in taken:
            raise CrossdiarError(f"--rttm {name}: the report has a system of that name already; choose another")
        experiment.systems.append(System(name, {}, [], method=OUTSIDE))
    for system in systems:
        tracks = read_tracks(*system.files)
        for data in _sets_of(system, tracks, experiment.sets):
            output = data.outputs.setdefault(system.name, {})
            own = {name: speakers for name, speakers in tracks.items() if name in data.durations}
            if twice := own.keys() & output.keys():
                raise CrossdiarError(f"--rttm {system.name}: is given twice for {some_of(sorted(twice))}")
            output |= own
        experiment.inputs.extend(file.absolute() for file in system.files)
    for data in experiment.sets:
        for name in data.outputs.keys() - taken:
            if data.labels and (missing := sorted(data.labels.reference.keys() - data.outputs[name].keys())):
                log.warning("warning: %s has no turns, so all speech is missed: %s", name, some_of(missing))


def _sets_of(system: Outside, tracks: Tracks, sets: Sequence[DataSet]) -> list[DataSet]:
    names, where = [data.name for data in sets], system.files[0]
    if system.set and system.set not in names:
        raise CrossdiarError(f"--rttm {system.name}: there is no set {system.set}{suggestion(system.set, names)}")
    allowed = [data for data in sets if system.set in ("", data.name)]
    if not (found := [data for data in allowed if tracks.keys() & data.durations.keys()]):
        ours = some_of(name for data in allowed for name in data.durations)
        raise CrossdiarError(f"{where}: has turns for {some_of(tracks) or 'no recording'}, but the sets have {ours}")
    counts = Counter(name for data in found for name in data.durations if name in tracks)
    if max(counts.values()) > 1:
        choices = some_of(data.name for data in found)
        raise CrossdiarError(f"{where}: its ids are in several sets ({choices}); give {system.name}:SET=PATH")
    if unknown := sorted(tracks.keys() - counts.keys()):
        log.warning("warning: %s: in no set, so not scored: %s", where, some_of(unknown))
    return found
