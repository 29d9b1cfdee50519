"""Conversations whose turns are known though nobody labelled them: an excerpt's surest stretches, in a new order.

Each keeps to one excerpt's speakers, channel and noise. A pause between two turns of one speaker is never short, so
no habit of bridging pauses is favoured.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossdiar.adaptation.excerpts import Excerpt, Turns, seconds_of
from crossdiar.adaptation.harvest import pauses_of, stretches_alone
from crossdiar.adaptation.teacher import Labels
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.simulation.turn_taking import without_self_overlap

REMIXED_SECONDS, MOST_COPIES = 1200, 3
LONGEST_TURN_SECONDS = 8
OVERLAP_SHARE, MOST_OVERLAP_SECONDS = 0.25, 1.0  # of the changes of speaker
PAUSE_SECONDS, OWN_PAUSE_SECONDS, OWN_PAUSE_SHARE = (0.1, 1.5), (2.5, 3.5), 0.3


def remix(excerpts: Sequence[Excerpt], labels: Labels, out: Path) -> Turns:
    """Write the conversations, and return their turns. The `recording` of each names the excerpt it is from."""
    conversations = {}
    copies = np.clip(round(REMIXED_SECONDS / max(seconds_of(excerpts), 1)), 1, MOST_COPIES)
    for number, excerpt in enumerate(excerpts):
        samples, rate = read_audio(excerpt.path)
        clips = [
            (str(speaker), part)
            for speaker, own in stretches_alone(samples, rate, labels[excerpt.path]).items()
            for clip in own
            for part in np.array_split(clip, len(clip) // (LONGEST_TURN_SECONDS * rate) + 1)
        ]
        noise = pauses_of(samples, rate, labels[excerpt.path])
        for copy in range(copies if clips else 0):
            mixed, turns = _conversation(np.random.default_rng([number, copy]), clips, noise, rate)
            write_audio(path := out / f"{excerpt.name}-{copy}.wav", mixed, rate)
            conversations[Excerpt(path, excerpt.name, 0, len(mixed) / rate, labelled=True)] = turns
    return conversations


def _conversation(
    rng: np.random.Generator, clips: Sequence[tuple[str, np.ndarray]], noise: np.ndarray, rate: int
) -> tuple[np.ndarray, list[Turn]]:
    placed, end, last, last_length = [], rate, None, 0
    for speaker, clip in (clips[index] for index in rng.permutation(len(clips)).tolist()):
        if speaker == last:
            gap = rng.uniform(*OWN_PAUSE_SECONDS) * rate * (rng.random() < OWN_PAUSE_SHARE)
        elif rng.random() < OVERLAP_SHARE:
            gap = -rng.uniform(0, min(MOST_OVERLAP_SECONDS * rate, last_length / 2, len(clip) / 2))
        else:
            gap = rng.uniform(*PAUSE_SECONDS) * rate
        placed.append((start := end + int(gap), speaker, clip))
        end, last, last_length = start + len(clip), speaker, len(clip)
    mixed, silent = np.zeros(end + rate, np.float32), np.ones(end + rate, bool)
    for start, _, clip in placed:
        mixed[start : start + len(clip)] += clip
        silent[start : start + len(clip)] = False
    if len(noise):  # The clips bring their own noise, so the pauses need some too. A second layer covers the seams.
        for where in silent, True:
            mixed += where * np.resize(np.roll(noise, rng.integers(len(noise))), len(mixed))
    turns = without_self_overlap([Turn(start, start + len(clip) + 1, speaker) for start, speaker, clip in placed])
    return mixed / np.abs(mixed).max(initial=1), [Turn(start / rate, end / rate, who) for start, end, who in turns]
