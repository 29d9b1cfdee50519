"""What can be cut from the target's own audio, once a teacher has said who talks: its noise, and its voices."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from crossdiar.adaptation.speakers import MAYBE_SPEECH, Speaker, talks_alone
from crossdiar.adaptation.teacher import Labels
from crossdiar.core.activity import runs
from crossdiar.core.shard import WHOLE
from crossdiar.data.audio import read_audio
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.simulation.bank import Bank, Session, write_part
from crossdiar.simulation.generated import generate_noise, generate_room
from crossdiar.simulation.packing import at_speed
from crossdiar.simulation.pauses import join_pauses
from crossdiar.simulation.responses import align_response

SHORTEST_CLIP_FRAMES, LEAST_VOICE_FRAMES = 5, 60
GENERATED = 32


def pack_audio(labels: Labels, out: Path, rate: int) -> Bank:
    write_part(out, WHOLE, rate, ((Session("", 1, path.stem), [read_audio(path, rate)[0]]) for path in labels))
    return Bank(out)


def pack_pauses(labels: Labels, out: Path, rate: int) -> Bank:
    """One noise for each file. A target with no pauses, or only digital silence, gets generated ones."""

    def noises() -> Iterator[np.ndarray]:
        found = False
        for path, talking in labels.items():
            speech = runs(talking.sum(1) > MAYBE_SPEECH) * (rate // OUTPUTS_PER_SECOND)
            if len(noise := join_pauses(read_audio(path, rate)[0], speech, rate)):
                found = True
                yield noise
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
        for path, talking in labels.items():
            samples = read_audio(path, rate)[0]
            for speaker, alone in enumerate(talks_alone(talking).T):
                stretches = runs(alone)
                stretches = stretches[np.diff(stretches)[:, 0] >= SHORTEST_CLIP_FRAMES]
                if np.diff(stretches).sum() >= LEAST_VOICE_FRAMES:
                    clips = [samples[start:end] for start, end in stretches * (rate // OUTPUTS_PER_SECOND)]
                    name = str(people.get((path, speaker), f"{path.stem}-{speaker}"))
                    for speed in speeds:
                        yield Session(name, speed, path.stem), [at_speed(c, speed) for c in clips]

    write_part(out, WHOLE, rate, sessions())
    return Bank(out)
