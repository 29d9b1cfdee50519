"""Find the labels that must not be trained or tuned on: those that do not fit their audio, and a model's own output."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

from crossdiar.clustering.labels import SpeakerCount
from crossdiar.core.activity import paint
from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.result import POSTERIOR_RATE, Diarization
from crossdiar.core.turns import Turn
from crossdiar.data.folder import DataFolder
from crossdiar.data.labels import as_arrays, speakers_in
from crossdiar.data.uem import Region
from crossdiar.models.choice import open_model
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.stages import Segmented
from crossdiar.pretrained import INCLUDED
from crossdiar.scoring.der import diarization_errors

LEAST_SECONDS, MOST_SECONDS = 20, 600  # of a recording's labels, to judge them by
LEAST_SHIFT_SECONDS, MOST_SHIFT_SECONDS = 0.7, 30
# Correlations between the labels and a model's activity. They were chosen on the dev sets of docs/results.md.
SURE_FIT, LEAST_GAIN_BY_SHIFT, CHANCE_FIT = 0.45, 0.12, 0.2
LEAST_SPREAD = 0.2  # a column that varies less, as when one speaker never pauses, says nothing of time
MOST_OWN_DER = 0.5

OWN_OUTPUT = "are a model's own output"
SHIFTED, UNRELATED = "are shifted in time against the audio", "do not fit the audio, and may be another recording's"
AMONG_MISFITS = "are in doubt, as most of the others do not fit their audio"

log = logging.getLogger(__name__)


def misfit(turns: Sequence[Turn], regions: Sequence[Region], result: Diarization) -> str | None:
    """Even a poor model follows true labels better as they are than when they are moved in time."""
    frames, reach = len(result.posteriors), MOST_SHIFT_SECONDS * POSTERIOR_RATE
    spans, columns = as_arrays(turns)
    edges = np.reshape(regions, (-1, 2)).T * POSTERIOR_RATE
    inside = np.flatnonzero(paint(edges[0], edges[1], np.zeros(len(regions), int), (frames, 1)))
    inside = inside[inside < inside[:1].sum() + MOST_SECONDS * POSTERIOR_RATE]
    if len(inside) < LEAST_SECONDS * POSTERIOR_RATE or not turns:
        return None
    starts, ends = spans.T * POSTERIOR_RATE
    given = _varying(paint(starts, ends, columns, (frames, columns.max() + 1)), inside)
    found = _varying(result.posteriors, inside)
    if not (given.size and found.size):
        return None
    first, last, weights = inside[0], inside[-1] + 1, given[inside].var(0)
    masked = np.zeros((last - first, given.shape[1]))
    masked[inside - first] = given[inside] / given[inside].std(0)
    found = np.pad(found / found[inside].std(0), ((reach, reach), (0, 0)))[first : last + 2 * reach]
    correlations = fftconvolve(found[:, None], masked[::-1, :, None], "valid", axes=0) / len(inside)
    fits = correlations.max(2) @ weights / weights.sum()  # (shifts,), with each speaker's best match
    is_far = abs(fits.argmax() - reach) >= LEAST_SHIFT_SECONDS * POSTERIOR_RATE
    if is_far and fits.max() > max(SURE_FIT, fits[reach] + LEAST_GAIN_BY_SHIFT):
        return SHIFTED if abs(fits.argmax() - reach) < len(inside) / 10 else UNRELATED
    return UNRELATED if is_far and fits[reach] < CHANCE_FIT else None


def _varying(talking: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(frames, speakers) -> those columns, and that of anyone's speech, that vary `inside`, less their mean."""
    columns = np.column_stack([talking, talking.sum(1).clip(max=1)]).astype(float)
    return (columns - columns[inside].mean(0))[:, columns[inside].std(0) > LEAST_SPREAD]


def misfits(
    folder: DataFolder, diarizer: Diarizer, segmented: Iterable[tuple[str, Segmented]]
) -> dict[str, str | None]:
    """The verdict on each recording's labels. The included model must agree, as a poor model fits no labels at all."""
    regions = folder.labelled_regions()

    def verdicts(by: Diarizer, recordings: Iterable[tuple[str, Segmented]]) -> Iterator[tuple[str, str | None]]:
        return (
            (name, misfit(folder.turns.get(name, []), regions[name], by.decide(own, name))) for name, own in recordings
        )

    first, second = dict(verdicts(diarizer, segmented)), dict[str, str | None]()
    if suspects := [name for name, fault in first.items() if fault]:
        included = _included(diarizer)
        with suppress(CrossdiarError):  # a folder may hold only another model's features
            second.update(verdicts(included, included.segment_folder(folder, suspects)))
    return {name: fault if second.get(name) else None for name, fault in first.items()}


def own_outputs(folder: DataFolder, names: Iterable[str], diarizer: Diarizer) -> dict[str, str]:
    """Of these recordings, those whose labels this model or the included one wrote, and nobody corrected."""

    def written_by(author: Diarizer, suspects: list[str]) -> list[str]:
        results = author.segment_folder(folder, suspects)
        return [name for name, own in results if _reproduces(author, own, folder.turns[name])]

    found = written_by(diarizer, suspects := [name for name in names if _has_default_names(folder.turns.get(name, []))])
    if rest := [name for name in suspects if name not in found]:
        found += written_by(_included(diarizer), rest)
    return dict.fromkeys(found, OWN_OUTPUT)


def _included(beside: Diarizer) -> Diarizer:
    return Diarizer(open_model(INCLUDED), beside.stages.device)


def _has_default_names(turns: Sequence[Turn]) -> bool:
    return bool(turns) and all(re.fullmatch(r"speaker\d+", name) for name in speakers_in(turns))


def _reproduces(diarizer: Diarizer, segmented: Segmented, turns: Sequence[Turn]) -> bool:
    """They may have been made with their count of speakers given."""
    stages, speakers = diarizer.stages_for(segmented.domain), len(speakers_in(turns))
    counts = None, SpeakerCount(speakers, speakers)
    results = (stages.binarize(stages.activity(segmented, count), segmented.seconds, count) for count in counts)
    return any(diarization_errors({"": turns}, {"": result})[""].der < MOST_OWN_DER for result in results)


def with_the_doubtful(verdicts: Mapping[str, str | None]) -> dict[str, str]:
    """From the verdict on each labelled recording. Where most do not fit, the rest may have passed by chance."""
    faults = {name: fault for name, fault in verdicts.items() if fault}
    return dict.fromkeys(verdicts, AMONG_MISFITS) | faults if 2 * len(faults) > len(verdicts) else faults


def label_faults(folder: DataFolder, diarizer: Diarizer, segmented: Iterable[tuple[str, Segmented]]) -> dict[str, str]:
    """What is wrong with each recording whose labels must be left out. `segmented` has the labelled recordings."""
    verdicts = misfits(folder, diarizer, segmented)
    return with_the_doubtful(verdicts) | own_outputs(folder, verdicts, diarizer)


def name_faults(path: Path, faults: Mapping[str, str]) -> list[str]:
    """Warn of each kind of fault, and return the warnings."""
    warnings = []
    for fault in dict.fromkeys(faults.values()):
        names = sorted(name for name in faults if faults[name] == fault)
        warnings.append(f"{path}: the labels of {some_of(names, 20)} {fault}, so they are left out")
        log.warning("%s", warnings[-1])
    return warnings
