"""Decode every recording and check its labels against it, so that faults show before training."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.progress import progress
from crossdiar.core.turns import Turn
from crossdiar.data.audio import measure_seconds
from crossdiar.data.folder import LONGEST_LABELLED_PAUSE, DataFolder
from crossdiar.data.labels import speakers_in
from crossdiar.data.outputs import written_files
from crossdiar.data.uem import Region

MOST_FAULTS_SHOWN = 20
SHORTEST_SECONDS = 0.001  # what the tables can hold
LONG_OVERRUN_SECONDS = 1
_QUEUED_RECORDINGS = 64

log = logging.getLogger(__name__)


def each_recording[T](names: Sequence[str], work: Callable[[str], T], what: str) -> Iterator[tuple[str, T]]:
    """Yield the results of the recordings that work, and then raise one error that names those that did not."""
    faults = []
    for name in progress(names, what):
        try:
            result = work(name)
        except CrossdiarError as error:
            faults.append(f"\n  {name}: {error}")
        else:
            yield name, result
    if faults:
        rest = f"\n  and {len(faults) - MOST_FAULTS_SHOWN} more" if len(faults) > MOST_FAULTS_SHOWN else ""
        shown = "".join(faults[:MOST_FAULTS_SHOWN])
        raise CrossdiarError(f"{len(faults)} of {len(names)} recordings could not be used:{shown}{rest}")


def fit_turns(turns: Sequence[Turn], seconds: float, last_segment: str | None = None) -> list[Turn]:
    """Clip turns to the audio. One that lies wholly outside it means that the labels belong to other audio."""
    if turns and (last := max(turns)).start >= seconds:
        what = f"segment {last_segment}" if last_segment else f"a turn of {last.speaker}"
        raise CrossdiarError(f"{what} starts at {last.start:g} s, after the audio ends at {seconds:.3f} s")
    return [turn if turn.end <= seconds else turn._replace(end=seconds) for turn in turns]


def _fit_regions(regions: Sequence[Region], seconds: float) -> list[Region]:
    if regions and (first := min(regions)[0]) >= seconds > 0:
        raise CrossdiarError(f"its UEM starts at {first:g} s, after the audio ends at {seconds:.3f} s")
    return [(start, min(end, seconds)) for start, end in regions if start < seconds]


def checked(folder: DataFolder) -> DataFolder:
    """The folder with true durations, and with turns and labelled regions that lie inside the audio."""
    names, regions = sorted(folder.audio), folder.labelled_regions() if folder.regions else {}
    fitted = replace(folder, turns={}, regions={}, durations={})
    pool = ThreadPoolExecutor(min(os.process_cpu_count() or 1, 8))
    submissions = (pool.submit(measure_seconds, folder.audio[name]) for name in names)
    queue: deque[Future[float]] = deque()

    def fit(name: str) -> tuple[float, list[Turn], list[Region]]:
        queue.extend(islice(submissions, _QUEUED_RECORDINGS - len(queue)))
        seconds = queue.popleft().result()
        turns = fit_turns(folder.turns.get(name, []), seconds, folder.last_segments.get(name))
        return seconds, turns, _fit_regions(regions.get(name, []), seconds)

    try:
        for name, (seconds, turns, inside) in each_recording(names, fit, "checking audio"):
            fitted.durations[name] = seconds
            if turns:
                fitted.turns[name] = turns
            if inside:
                fitted.regions[name] = inside
    finally:
        pool.shutdown(cancel_futures=True)

    fitted = fitted.subset(name for name in names if fitted.durations[name] >= SHORTEST_SECONDS)
    fitted.regions = fitted.labelled_regions()
    if not fitted.audio:
        raise CrossdiarError(f"{folder.path}: its recordings hold no audio")
    for remark, affected in _remarks(folder, fitted).items():
        if affected:
            log.warning("%s: %s", folder.path, remark.format(some_of(sorted(affected))))
    return fitted


def _remarks(given: DataFolder, fitted: DataFolder) -> dict[str, set[str]]:
    """Each warning, and the recordings that it is about."""
    overrun = {
        name
        for name in fitted.turns
        if any(fitted.durations[name] + LONG_OVERRUN_SECONDS < turn.end < math.inf for turn in given.turns[name])
    }
    partly = {
        name
        for name, regions in fitted.regions.items()
        if fitted.durations[name] - sum(end - start for start, end in regions) > LONGEST_LABELLED_PAUSE
    }
    return {
        "the labels of {} leave long gaps, which count as unlabelled; if those are silent, add a UEM": (
            set() if given.regions else partly
        ),
        "left out {}, with no samples": {*given.audio} - {*fitted.audio},
        "no labels for {}, which are not scored": {*fitted.audio} - {*fitted.regions} if fitted.regions else set(),
        "the UEM lists {} with no turns, so they count as labelled silence": {*fitted.regions} - {*fitted.turns},
        "turns of {} run far past the audio, and are clipped; is the audio cut short?": overrun,
    }


def checked_once(folder: DataFolder) -> DataFolder:
    """As `checked`, but a folder that we wrote with its durations is not decoded again."""
    needed = {"wav.scp", "reco2dur", *(("rttm", "uem") if folder.turns else ())}
    return folder if needed <= written_files(folder.path) else checked(folder)


def describe(folder: DataFolder, num_speakers: int | None = None) -> None:
    minutes, labelled = sum(folder.durations.values()) / 60, len(folder.labelled_regions())
    log.info("%s: %d recordings, %.1f min, %d labelled", folder.path, len(folder.audio), minutes, labelled)
    counts = {name: len(speakers_in(turns)) for name, turns in folder.turns.items()}
    if set(counts.values()) == {1}:
        log.warning("%s: no recording has a second speaker; do its labels only mark speech?", folder.path)
    if num_speakers and (crowded := [f"{name} ({count})" for name, count in counts.items() if count > num_speakers]):
        log.warning(
            "more speakers than the model's %d in %s. Training keeps the %d who talk most in each chunk and "
            "ignores the frames where others talk; scoring counts everyone.",
            *(num_speakers, some_of(crowded), num_speakers),
        )
