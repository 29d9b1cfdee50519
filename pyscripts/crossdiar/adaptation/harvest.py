"""What can be cut from the target's own audio, once a teacher has said who talks: its noise, and its speech."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from crossdiar.adaptation.speakers import MAYBE_SPEECH, Speaker, talks_alone
from crossdiar.adaptation.teacher import Labels
from crossdiar.core.activity import Activity, runs
from crossdiar.core.shard import WHOLE
from crossdiar.data.audio import read_audio
from crossdiar.simulation.bank import Bank, Session, write_part
from crossdiar.simulation.generated import generate_noise, generate_room
from crossdiar.simulation.packing import at_speed
from crossdiar.simulation.pauses import join_pauses
from crossdiar.simulation.responses import align_response

SHORTEST_CLIP_SECONDS, LEAST_SPEAKER_SECONDS = 0.5, 6
GENERATED = 32


def pauses_of(samples: np.ndarray, rate: int, activity: Activity) -> np.ndarray:
    """The noise between the turns, at its own level. It is empty where there is too little."""
    return join_pauses(samples, _in_samples(activity.values.sum(1) > MAYBE_SPEECH, activity, rate), rate)


def stretches_alone(samples: np.ndarray, rate: int, activity: Activity) -> dict[int, list[np.ndarray]]:
    """For each column of the activity that has enough of them, the clips in which that speaker surely talks alone."""
    found = {}
    for speaker, alone in enumerate(talks_alone(activity).T if activity.values.size else ()):
        clips = [samples[start:end] for start, end in _in_samples(alone, activity, rate)]
        clips = [clip for clip in clips if len(clip) >= SHORTEST_CLIP_SECONDS * rate]
        if sum(map(len, clips)) >= LEAST_SPEAKER_SECONDS * rate:
            found[speaker] = clips
    return found


def _in_samples(frames: np.ndarray, activity: Activity, rate: int) -> np.ndarray:
    return np.rint(runs(frames) * rate / activity.frame_rate).astype(int)


def pack_audio(labels: Labels, out: Path, rate: int) -> Bank:
    write_part(out, WHOLE, rate, ((Session("", 1, path.stem), [read_audio(path, rate)[0]]) for path in labels))
    return Bank(out)


def pack_pauses(labels: Labels, out: Path, rate: int) -> Bank:
    """One noise for each file. A target with no pauses, or only digital silence, gets generated ones."""

    def noises() -> Iterator[np.ndarray]:
        found = False
        for path, activity in labels.items():
            if len(noise := pauses_of(read_audio(path, rate)[0], rate, activity)):
                found = True
                yield noise / np.abs(noise).max()
        yield from (generate_noise(np.random.default_rng(seed), rate) for seed in range(0 if found else GENERATED))

    write_part(out, WHOLE, rate, ((Session("", 1, ""), [noise]) for noise in noises()))
    return Bank(out)


def pack_rooms(out: Path, rate: int) -> Bank:
    rooms = (align_response(generate_room(np.random.default_rng(seed), rate), rate) for seed in range(GENERATED))
    write_part(out, WHOLE, rate, ((Session("", 1, ""), [room]) for room in rooms))
    return Bank(out)


def pack_speakers(labels: Labels, people: Mapping[Speaker, int], out: Path, rate: int, speeds: Sequence[float]) -> Bank:
    """The stretches in which one speaker surely talks alone."""

    def sessions() -> Iterator[tuple[Session, list[np.ndarray]]]:
        for path, activity in labels.items():
            for speaker, clips in stretches_alone(read_audio(path, rate)[0], rate, activity).items():
                name = str(people.get((path, speaker), f"{path.stem}-{speaker}"))
                for speed in speeds:
                    yield Session(name, speed, path.stem), [at_speed(clip, speed) for clip in clips]

    write_part(out, WHOLE, rate, sessions())
    return Bank(out)
