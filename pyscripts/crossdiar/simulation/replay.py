"""Replay: the turns of a stretch of a real conversation, filled with other people's speech.

SC takes its turn lengths from the source speech and gives each speaker an equal part. Replay keeps what real talk has:
short replies inside another's turn, one person holding the floor, and long silences.
"""

import numpy as np

from crossdiar.config import SimulationConfig
from crossdiar.core.turns import Turn
from crossdiar.data.labels import speakers_in
from crossdiar.simulation.arrangement import Arrangement, Voice
from crossdiar.simulation.bank import CLIP, Bank
from crossdiar.simulation.turn_taking import TurnTaking, without_self_overlap

SHORTEST_CLIP_SECONDS = 0.2
MEAN_BREATH_SECONDS = 0.12  # between the clips that fill one turn


class ReplayedConversations:
    shortest_seconds = 0.0

    def __init__(self, config: SimulationConfig, sample_rate: int, statistics: TurnTaking) -> None:
        self.seconds, self.sample_rate = config.replay_seconds, sample_rate
        self.conversations = statistics.conversations
        self.speaker_counts = np.array([len(speakers_in(turns)) for turns in self.conversations])

    def arrange(self, rng: np.random.Generator, bank: Bank, voices: list[Voice]) -> Arrangement:
        turns = _assign_speakers(rng, self._stretch(rng, len(voices)), len(voices))
        filled = [
            self._fill(rng, bank.clips[voice.clips], [turn for turn in turns if turn.speaker == str(track)])
            for track, voice in enumerate(voices)
        ]
        return Arrangement([clips for clips, _ in filled], np.concatenate([starts for _, starts in filled]))

    def _stretch(self, rng: np.random.Generator, speakers: int) -> list[Turn]:
        """A random stretch of a conversation with this many speakers, or with the fewest more, or else the most."""
        counts = self.speaker_counts
        nearest = counts[counts >= speakers].min(initial=counts.max())
        turns = self.conversations[rng.choice(np.flatnonzero(counts == nearest))]
        first = rng.integers(len(turns))
        origin = turns[first].start - rng.uniform(0, 1)
        stretch = []
        for start, end, speaker in turns[first:]:
            if start - origin >= self.seconds:
                break
            stretch.append(Turn(start - origin, min(end - origin, self.seconds), speaker))
        return stretch

    def _fill(self, rng: np.random.Generator, clips: np.ndarray, turns: list[Turn]) -> tuple[np.ndarray, np.ndarray]:
        """Fill one speaker's turns with their clips, in order. Returns the clips that were used, and their starts.

        A turn's last clip is cut to fit, and keeps either its head or its tail.
        """
        rate, shortest = self.sample_rate, round(SHORTEST_CLIP_SECONDS * self.sample_rate)
        place, last_end = int(rng.integers(len(clips))), 0
        rows, starts = [], []
        for turn in turns:
            at = max(round(turn.start * rate), last_end)
            end = max(round(turn.end * rate), at + shortest)
            while end - at >= shortest:
                offset, length, power, session = clips[(place := place + 1) % len(clips)].item()
                kept = min(length, end - at)
                rows.append((offset + (length - kept) * (place % 2), kept, power, session))
                starts.append(at)
                last_end = at + kept
                at = last_end + round(rng.exponential(MEAN_BREATH_SECONDS) * rate)
        return np.array(rows, CLIP), np.array(starts, np.int64)


def _assign_speakers(rng: np.random.Generator, turns: list[Turn], speakers: int) -> list[Turn]:
    """Give the turns to so many speakers, named from 0, each of whom gets at least one."""
    names = sorted(speakers_in(turns))
    tracks = dict(zip(names, (rng.permutation(len(names)) % speakers).tolist(), strict=True))
    assigned = np.array([tracks[turn.speaker] for turn in turns])
    for track in range(len(names), speakers):
        busiest = np.flatnonzero(assigned == np.bincount(assigned).argmax())
        if len(busiest) > 1:
            assigned[rng.choice(busiest, len(busiest) // 2, replace=False)] = track
        else:
            end = max(turn.end for turn in turns)
            turns, assigned = [*turns, Turn(end, end + rng.uniform(0.5, 3), "")], np.append(assigned, track)
    return without_self_overlap(
        [turn._replace(speaker=str(track)) for turn, track in zip(turns, assigned, strict=True)]
    )
