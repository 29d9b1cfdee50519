"""Fill banks from folders of speech, noises and room responses."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soxr

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.shard import WHOLE, Shard
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio
from crossdiar.data.checks import fit_turns
from crossdiar.data.folder import DataFolder, Microphone
from crossdiar.data.labels import covers_recording, speakers_in
from crossdiar.data.layouts import open_folder
from crossdiar.data.speech_detection import detect_speech
from crossdiar.fingerprints import digest, source_marks
from crossdiar.simulation.bank import Session
from crossdiar.simulation.responses import align_response
from crossdiar.simulation.resuming import Sessions, pack_recordings

SHORTEST_UTTERANCE_SECONDS = 0.1

log = logging.getLogger(__name__)


def pack_speech(
    source: Path, out: Path, sample_rate: int, speeds: Sequence[float] = (1,), shard: Shard = WHOLE
) -> None:
    """Utterances are the folder's turns that nobody overlaps or, where it has none, what speech detection finds."""
    folder = open_folder(source)
    names = _with_known_speakers(folder)
    silent = []

    def pack(name: str) -> Sessions:
        if not (found := _utterances(folder, sample_rate, name)):
            silent.append(name)
        return [
            (Session(speaker, speed, name), [at_speed(clip, speed) for clip in clips])
            for speaker, clips in found.items()
            for speed in speeds
        ]

    def mark(name: str) -> str:
        by_microphone = _by_microphone(folder, name)
        sources = [
            (str(source), source_marks(source), channel, turns) for (source, channel), turns in by_microphone.items()
        ]
        return digest([sample_rate, list(speeds), sources])

    samples, sessions = pack_recordings(out, shard, sample_rate, shard.of(names), pack, mark)
    if silent:
        log.warning("%s: found no speech in %s", source, some_of(silent))
    hours = samples / sample_rate / sum(1 / speed for speed in speeds) / 3600
    counts = (len({session.speaker for session in sessions}), len(shard.of(names)))
    log.info("%s: %.2f h of speech, %d speakers, %d recordings (job %d of %d)", source, hours, *counts, *shard)


def _with_known_speakers(folder: DataFolder) -> list[str]:
    known = folder.turns.keys() | folder.speakers.keys() | folder.microphones.keys()
    if unknown := sorted(folder.audio.keys() - known):
        problem = f"{folder.path}: nothing says who speaks in {some_of(unknown)}"
        if not folder.turns:
            raise CrossdiarError(f"{problem}; lay them out as SPEAKER/FILE or SPEAKER/SESSION/FILE, or give an utt2spk")
        log.warning("%s, which are left out", problem)
    return sorted(known & folder.audio.keys())


def at_speed(clip: np.ndarray, speed: float) -> np.ndarray:
    return clip if speed == 1 else soxr.resample(clip, speed, 1, "MQ")


def _utterances(folder: DataFolder, sample_rate: int, name: str) -> dict[str, list[np.ndarray]]:
    found = defaultdict(list)
    for (source, channel), turns in _by_microphone(folder, name).items():
        samples, _ = read_audio(source, sample_rate, channel)
        for start, end, speaker in _spans(samples, sample_rate, turns, folder.last_segments.get(name)):
            if end - start >= SHORTEST_UTTERANCE_SECONDS * sample_rate and samples[start:end].any():
                found[speaker].append(samples[start:end])
    return found


def _by_microphone(folder: DataFolder, name: str) -> dict[Microphone, list[Turn]]:
    """The turns that each microphone records. Speakers who have no turns get one that is as long as the recording."""
    own = folder.microphones.get(name, {})
    turns = [turn._replace(speaker=folder.speaker_id(name, turn.speaker)) for turn in folder.turns.get(name, [])]
    by_microphone = defaultdict(list)
    for turn in turns or [Turn(0, math.inf, speaker) for speaker in own or [folder.speakers[name]]]:
        by_microphone[own.get(turn.speaker, (folder.audio[name], None))].append(turn)
    return by_microphone


def _spans(
    samples: np.ndarray, rate: int, turns: Sequence[Turn], last_segment: str | None
) -> list[tuple[int, int, str]]:
    seconds = len(samples) / rate
    if len(speakers_in(turns)) == 1 and covers_recording(turns, seconds):
        return [(start, end, turns[0].speaker) for start, end in detect_speech(samples, rate)]
    alone = _alone(fit_turns(turns, seconds, last_segment))
    return [(round(start * rate), round(end * rate), speaker) for start, end, speaker in alone]


def _alone(turns: Sequence[Turn]) -> Iterator[Turn]:
    """The parts of the turns in which no other speaker talks."""
    events = sorted((time, step, turn.speaker) for turn in turns for time, step in ((turn.start, 1), (turn.end, -1)))
    talking: dict[str, int] = {}
    since = 0.0
    for time, step, speaker in events:
        before = list(talking)
        talking[speaker] = talking.get(speaker, 0) + step
        if not talking[speaker]:
            del talking[speaker]
        if list(talking) != before:
            if len(before) == 1:
                yield Turn(since, time, before[0])
            since = time


def pack_sounds(
    source: Path, out: Path, sample_rate: int, as_responses: bool, shard: Shard = WHOLE, also: Path | None = None
) -> None:
    """Each file is one noise or one response. A response's first channel is taken, as a mix is a comb filter."""
    folder = open_folder(source, labels=False)
    for name, audio in open_folder(also, labels=False).audio.items() if also else []:
        folder.audio[f"{name} again" if name in folder.audio else name] = audio

    def pack(name: str) -> Sessions:
        samples, _ = read_audio(folder.audio[name], sample_rate, channel=1 if as_responses else None)
        if not samples.any():
            raise CrossdiarError(f"{folder.audio[name]}: is silent")
        clip = align_response(samples, sample_rate) if as_responses else samples / np.abs(samples).max()
        return [(Session("", 1, name), [clip])]

    def mark(name: str) -> str:
        return digest([sample_rate, as_responses, str(folder.audio[name]), source_marks(folder.audio[name])])

    names = shard.of(sorted(folder.audio))
    pack_recordings(out, shard, sample_rate, names, pack, mark)
    log.info("%s: %d %s (job %d of %d)", source, len(names), "responses" if as_responses else "noises", *shard)
