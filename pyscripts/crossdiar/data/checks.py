"""Decode every recording and hold its labels against it, so that faults show before training."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from crossdiar.data.audio import measure_seconds
from crossdiar.data.folder import DataFolder
from crossdiar.data.rttm import Turn
from crossdiar.errors import CrossdiarError, some_of
from crossdiar.progress import progress

MOST_FAULTS_SHOWN = 20

log = logging.getLogger(__name__)
T = TypeVar("T")


def each_recording(names: Sequence[str], work: Callable[[str], T], what: str) -> Iterator[tuple[str, T]]:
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


def fit_turns(turns: Sequence[Turn], seconds: float) -> list[Turn]:
    """Clip turns to the audio. One that lies wholly outside it means that the labels belong to other audio."""
    for start, _, speaker in turns:
        if start >= seconds:
            raise CrossdiarError(f"a turn of {speaker} starts at {start:g} s, after the audio ends at {seconds:.3f} s")
    return [turn._replace(end=min(turn.end, seconds)) for turn in turns]


def checked(folder: DataFolder) -> DataFolder:
    """The folder with true durations, and with turns and labelled regions that lie inside the audio."""
    names = sorted(folder.audio)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        lengths = {name: pool.submit(measure_seconds, folder.audio[name]) for name in names}

        def fit(name: str) -> list[Turn]:
            return fit_turns(folder.turns.get(name, []), lengths[name].result())

        turns = {name: fitted for name, fitted in each_recording(names, fit, "checking audio") if fitted}
    finally:
        pool.shutdown(cancel_futures=True)
    durations = {name: lengths[name].result() for name in names}
    if _holds_only_speech_regions(folder):
        log.info("%s: utt2spk names no speakers, so its segments are not labels", folder.path)
        turns = {}
    folder = replace(folder, turns=turns, durations=durations, speakers={})
    folder.regions = {
        name: inside
        for name, regions in folder.labelled_regions().items()
        if (inside := [(start, min(end, durations[name])) for start, end in regions if start < durations[name]])
    }
    if folder.regions and (unlabelled := sorted({*names} - {*folder.regions})):
        log.warning("%s: no labels for %s, which are not scored", folder.path, some_of(unlabelled))
    return folder


def _holds_only_speech_regions(folder: DataFolder) -> bool:
    """Kaldi's clustering recipes fill utt2spk with the recording's id, or else with a speaker for every segment."""
    if not (folder.shared_speaker_ids and folder.turns):
        return False
    speakers = [turn.speaker for turns in folder.turns.values() for turn in turns]
    named_after_recording = all(turn.speaker == name for name, turns in folder.turns.items() for turn in turns)
    return named_after_recording or len(set(speakers)) == len(speakers) > 10 * len(folder.turns)


def describe(folder: DataFolder, num_speakers: int | None = None) -> None:
    minutes = sum(folder.durations.values()) / 60
    log.info("%s: %d recordings, %.1f min, %d labelled", folder.path, len(folder.audio), minutes, len(folder.regions))
    counts = {name: len({turn.speaker for turn in turns}) for name, turns in folder.turns.items()}
    if num_speakers and (crowded := [f"{name} ({count})" for name, count in counts.items() if count > num_speakers]):
        log.warning(
            "more speakers than the model's %d in %s. Training keeps the %d who talk most in each chunk and "
            "ignores the frames where others talk; scoring counts everyone.",
            *(num_speakers, some_of(crowded), num_speakers),
        )
