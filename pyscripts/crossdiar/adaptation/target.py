"""Which of the target's audio is to train on, to tune on and to judge by. Only this module sees hidden labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crossdiar.adaptation.diarizing import CachedDiarizer
from crossdiar.adaptation.excerpts import Excerpt, Turns, as_folder, cut_excerpts, seconds_of, some_of_length, subdivide
from crossdiar.adaptation.request import Request
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.turns import Turn
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import require_labels
from crossdiar.data.rttm import read_rttm
from crossdiar.fingerprints import digest
from crossdiar.pipeline.label_checks import misfits, name_faults, own_outputs, with_the_doubtful

HELD_OUT_SHARE, DEV_HELD_OUT_SHARE = 0.3, 0.5
FEWEST_HELD_OUT, LEAST_HELD_OUT_SECONDS = 2, 20  # an interval needs two excerpts
MOST_HELD_OUT_SECONDS = MOST_TUNING_SECONDS = 1800
MOST_REMIXED_SECONDS = 600


class Target:
    """`cut`, `check_labels` and `split` are called in this order."""

    def __init__(self, request: Request) -> None:
        self._given, self._use_labels = open_folder(request.target), request.use_labels
        self._dev = open_folder(request.dev) if request.dev else None
        if self._dev:
            require_labels(self._dev)
        if request.teacher and self._given.turns and request.target.resolve() in request.teacher.resolve().parents:
            raise CrossdiarError(
                f"{request.teacher}: would be taken for the target's labels; move it out of that folder"
            )
        self._taught = read_rttm(request.teacher) if request.teacher else {}
        if request.teacher and not self._taught.keys() & self._given.audio.keys():
            raise CrossdiarError(
                f"{request.teacher}: has turns for {some_of(self._taught) or 'no recording'}, "
                f"but the target's recordings are {some_of(self._given.audio)}"
            )
        self._folder = self._given if self._use_labels else self._given.without_labels(self._given.audio)
        if self._dev and self._use_labels:  # what is trained on cannot also be judged by
            in_dev = set(map(_identity, self._dev.audio.values()))
            rest = self._folder.subset(name for name, own in self._folder.audio.items() if _identity(own) not in in_dev)
            self._folder, self._dev = (rest, self._dev) if rest.audio else (self._dev, None)
        self.has_labels = bool(self._folder.labelled_regions())

    def cut(self, out: Path, sample_rate: int, most_seconds: float) -> None:
        self.excerpts = subdivide(cut_excerpts(self._folder, out, sample_rate, most_seconds))
        self._dev_excerpts = []
        if self._dev and self._use_labels:
            labelled = self._dev.subset(self._dev.labelled_regions())
            most = min(most_seconds, MOST_HELD_OUT_SECONDS + MOST_TUNING_SECONDS)
            dev = cut_excerpts(labelled, out, sample_rate, most, seed=1)
            self._dev_excerpts = subdivide([each for each in dev if each.labelled])

    def check_labels(self, start: CachedDiarizer) -> list[str]:
        """Leave out the labels that cannot be trusted, and return the warnings that name them."""
        self.excerpts, warnings = _with_trusted_labels(self._folder, self.excerpts, start)
        self._labels = {each: each.own(self._folder.turns) for each in self.excerpts if each.labelled}
        self.has_labels = any(self._labels.values())
        if self._dev and self._dev_excerpts:
            dev, more = _with_trusted_labels(self._dev, self._dev_excerpts, start)
            self._dev_excerpts, warnings = [each for each in dev if each.labelled], warnings + more
            self._labels |= {each: each.own(self._dev.turns) for each in self._dev_excerpts}
        self.taught: Turns = {each: each.own(self._taught) for each in self.excerpts if each.recording in self._taught}
        self.known: Turns = {**self.taught, **self._labels}
        return warnings

    def split(self, hold_out: bool) -> None:
        """What is held out is neither trained nor tuned on. It is labelled, if there are labels enough."""
        dev, own = ([each for each in some if self._labels.get(each)] for some in (self._dev_excerpts, self.excerpts))
        held = (_hold_out(dev, DEV_HELD_OUT_SHARE) or _hold_out(own, HELD_OUT_SHARE)) if hold_out else []
        self.held_out_labels: Turns = {each: self._labels[each] for each in held}
        if hold_out and not held:
            held = _hold_out(
                [each for each in self.excerpts if not each.labelled], HELD_OUT_SHARE, MOST_REMIXED_SECONDS
            )
        self.held_out, self.for_training = held, [each for each in self.excerpts if each not in held]
        taught = [each for each, turns in self.taught.items() if turns]
        choices = ([each for each in some if each not in held] for some in (dev, own, taught))
        chosen = some_of_length(next(filter(None, choices), []), MOST_TUNING_SECONDS)
        self.for_tuning: Turns = {each: self.known[each] for each in chosen}
        self.tuned_on = "the labels" if own else "the teacher"
        if self._dev and dev:
            self.tuned_on = self._dev.path.resolve().name

    def hidden_labels(self) -> Iterator[tuple[str, DataFolder]]:
        """With `--labels none`, the labels that only measure the result, and what to call them."""
        if self._use_labels:
            return
        if self._dev:
            yield f"{self._dev.path}, used for nothing else", self._dev
        spans = {name: [Turn(*span, "") for span in own] for name, own in self._given.labelled_regions().items()}
        inside = {each: [span[:2] for span in own] for each in self.excerpts if (own := each.own(spans))}
        folder = as_folder({each: each.own(self._given.turns) for each in inside})
        if folder.labelled_regions():
            regions = {each.name: own for each, own in inside.items()}
            yield "the target's labels, used for nothing else", replace(folder, regions=regions)


def _identity(source: object) -> object:
    return source.resolve() if isinstance(source, Path) else source


def _with_trusted_labels(
    folder: DataFolder, excerpts: Sequence[Excerpt], start: CachedDiarizer
) -> tuple[list[Excerpt], list[str]]:
    """A recording's labels do not fit if those of most of its excerpts do not."""
    turns = {each: own for each in excerpts if each.labelled and (own := each.own(folder.turns))}
    segmented = ((each.name, own) for each, own in start.segment(turns).items())
    found, verdicts = misfits(as_folder(turns), start.diarizer, segmented), dict[str, str | None]()
    for name in sorted({each.recording for each in turns}):
        judged = [each for each in turns if each.recording == name]
        faulty = [each for each in judged if found[each.name]]
        verdicts[name] = found[faulty[0].name] if 2 * seconds_of(faulty) >= seconds_of(judged) else None
    faults = with_the_doubtful(verdicts) | own_outputs(folder, verdicts, start.diarizer)
    trusted = [each._replace(labelled=False) if each.recording in faults else each for each in excerpts]
    return trusted, name_faults(folder.path, faults)


def _hold_out(excerpts: list[Excerpt], share: float, most_seconds: float = MOST_HELD_OUT_SECONDS) -> list[Excerpt]:
    """As few recordings as can be. None, unless that is enough to judge by and leaves about as much for other use."""
    total, held = seconds_of(excerpts), list[Excerpt]()
    for excerpt in sorted(excerpts, key=lambda each: (digest(each.recording), each.start)):
        seconds = seconds_of(held) + excerpt.seconds
        if seconds <= (0.55 * total if len(held) < FEWEST_HELD_OUT else min(share * total, most_seconds)):
            held.append(excerpt)
    return held if len(held) >= FEWEST_HELD_OUT and seconds_of(held) >= LEAST_HELD_OUT_SECONDS else []
