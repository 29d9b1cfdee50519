"""The target's audio, and which of it is to train on, to tune on and to score. Only this module sees hidden labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crossdiar.adaptation.excerpts import Excerpt, cut_excerpts, labelled_regions, some_of_length
from crossdiar.adaptation.request import Request
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.turns import Turn
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import require_labels
from crossdiar.data.rttm import read_rttm

HELD_OUT_SHARE, LEAST_HELD_OUT_SECONDS = 0.3, 20
MOST_TUNING_SECONDS = 1800


class Reference(NamedTuple):
    folder: DataFolder
    name: str
    decides: bool = False


class Target:
    def __init__(self, request: Request) -> None:
        self._folder, self._use_labels = open_folder(request.target), request.use_labels
        self._dev = open_folder(request.dev) if request.dev else None
        if self._dev:
            require_labels(self._dev)
        if request.teacher and self._folder.turns and request.target.resolve() in request.teacher.resolve().parents:
            raise CrossdiarError(
                f"{request.teacher}: would be taken for the target's labels; move it out of that folder"
            )
        self._taught = read_rttm(request.teacher) if request.teacher else {}
        if request.teacher and not self._taught.keys() & self._folder.audio.keys():
            raise CrossdiarError(
                f"{request.teacher}: has turns for {some_of(self._taught) or 'no recording'}, "
                f"but the target's recordings are {some_of(self._folder.audio)}"
            )
        self.has_labels = self._use_labels and bool(self._folder.labelled_regions())

    def cut(self, out: Path, sample_rate: int, most_seconds: float) -> None:
        folder = self._folder if self._use_labels else replace(self._folder, turns={}, regions={})
        self.excerpts = cut_excerpts(folder, out, sample_rate, most_seconds)
        labelled = {each: each.own(folder.turns) for each in self.excerpts if each.labelled}
        taught = {each: each.own(self._taught) for each in self.excerpts if each.recording in self._taught}
        self.known, self.labelled = taught | labelled, list(labelled)
        self._trusted = {excerpt: turns for excerpt, turns in (labelled or taught).items() if turns}
        self._held_out = [] if self._dev and self._use_labels else _hold_out(list(self._trusted))
        held_out = set(self._held_out)
        self.for_training = [excerpt for excerpt in self.excerpts if excerpt not in held_out]

    def for_tuning(self) -> Reference | None:
        if self._dev and self._use_labels:
            return Reference(self._dev, self._dev.path.resolve().name)
        some = some_of_length(list(self._trusted), MOST_TUNING_SECONDS)
        return Reference(self._as_folder(some), "the labels" if self.labelled else "the teacher") if some else None

    def for_scoring(self) -> list[Reference]:
        """At most one of them decides."""
        found, whose = [], "labelled audio" if self.labelled else "the teacher's turns"
        if self._held_out:
            found.append(Reference(self._as_folder(self._held_out), f"{whose}, tuned on but not trained on", True))
        elif self._trusted and not self._dev:
            found.append(Reference(self._as_folder(list(self._trusted)), f"{whose}, trained and tuned on"))
        if self._dev:
            use = "tuned on" if self._use_labels else "used for nothing else"
            found.append(Reference(self._dev, f"{self._dev.path}, {use}", self._use_labels))
        if not self._use_labels and (hidden := self._hidden_labels()).labelled_regions():
            found.append(Reference(hidden, "the target's labels, used for nothing else"))
        return found

    def _as_folder(self, excerpts: Sequence[Excerpt]) -> DataFolder:
        return as_folder(self._folder.path, {excerpt: self._trusted[excerpt] for excerpt in excerpts})

    def _hidden_labels(self) -> DataFolder:
        spans = {name: [Turn(*span, "") for span in own] for name, own in labelled_regions(self._folder).items()}
        inside = {excerpt: [span[:2] for span in excerpt.own(spans)] for excerpt in self.excerpts}
        folder = as_folder(self._folder.path, {each: each.own(self._folder.turns) for each in inside if inside[each]})
        return replace(folder, regions={excerpt.path.stem: own for excerpt, own in inside.items() if own})


def as_folder(path: Path, turns: Mapping[Excerpt, list[Turn]]) -> DataFolder:
    return DataFolder(
        path,
        {excerpt.path.stem: excerpt.path for excerpt in turns},
        {excerpt.path.stem: own for excerpt, own in turns.items()},
        {excerpt.path.stem: [(0, excerpt.seconds)] for excerpt in turns},
    )


def _hold_out(excerpts: list[Excerpt]) -> list[Excerpt]:
    """None, unless it is enough to judge by and leaves as much to train on."""
    total, held, seconds = sum(excerpt.seconds for excerpt in excerpts), list[Excerpt](), 0.0
    for excerpt in sorted(excerpts):
        if seconds + excerpt.seconds <= HELD_OUT_SHARE * total:
            held.append(excerpt)
            seconds += excerpt.seconds
    held = held or sorted(excerpts, key=lambda excerpt: excerpt.seconds)[:1]
    return held if LEAST_HELD_OUT_SECONDS <= sum(excerpt.seconds for excerpt in held) <= total / 2 else []
