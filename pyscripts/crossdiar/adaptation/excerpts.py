"""Adaptation works on excerpts of a few minutes, and on a few hours of those at most, however much audio there is.

An excerpt has labels throughout, or none.
"""

import heapq
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, read_blocks, write_audio
from crossdiar.data.checks import each_recording, fit_turns
from crossdiar.data.folder import DataFolder

EXCERPT_SECONDS, SHORTEST_SECONDS, WHOLE_SHARE = 240, 1, 0.9
DECODED_FOR_EACH_KEPT = 4  # past this, more decoding would hardly make the sample more even,
FEW_RECORDINGS, DECODED_WHILE_FEW = 10, 20  # unless all that was decoded is of a few long recordings
FEWEST_EXCERPTS, SHORTEST_HALF_SECONDS = 6, 20


class Excerpt(NamedTuple):
    path: Path
    recording: str
    start: float
    seconds: float
    labelled: bool
    whole: bool = False  # it is all of its recording

    @property
    def name(self) -> str:
        return self.path.stem

    def own(self, turns: Mapping[str, Sequence[Turn]]) -> list[Turn]:
        """Of its recording's turns, the parts that lie in it, timed from its start."""
        moved = ((start - self.start, end - self.start, who) for start, end, who in turns.get(self.recording, []))
        clipped = (Turn(max(start, 0), min(end, self.seconds), who) for start, end, who in moved)
        return [turn for turn in clipped if turn.start < turn.end]


Turns = Mapping[Excerpt, Sequence[Turn]]


def cut_excerpts(folder: DataFolder, out: Path, sample_rate: int, most_seconds: float, seed: int = 0) -> list[Excerpt]:
    """Write a random sample as WAV files, those with labels first."""
    regions, rng = folder.labelled_regions(), random.Random(seed)
    names = sorted(sorted(folder.audio), key=lambda name: (name not in regions, rng.random()))
    kept: list[tuple[float, Excerpt]] = []
    kept_seconds, decoded_seconds, lengths = 0.0, 0.0, dict[str, float]()

    def cut(name: str) -> None:
        nonlocal kept_seconds, decoded_seconds
        for_each_kept = DECODED_WHILE_FEW if len(lengths) < FEW_RECORDINGS else DECODED_FOR_EACH_KEPT
        if decoded_seconds > for_each_kept * most_seconds:
            return
        own, start = regions.get(name, []), 0.0
        blocks = (block for block, _ in read_blocks(folder.audio[name], sample_rate))
        for samples in _stretches(blocks, [edge * sample_rate for region in own for edge in region], sample_rate):
            seconds, rank = len(samples) / sample_rate, rng.random()
            labelled = any(begin <= start + seconds / 2 <= end for begin, end in own)
            if seconds >= SHORTEST_SECONDS and (kept_seconds < most_seconds or rank + labelled > kept[0][0]):
                excerpt = Excerpt(out / f"{rng.getrandbits(48):012x}.wav", name, start, seconds, labelled)
                write_audio(excerpt.path, samples, sample_rate)
                heapq.heappush(kept, (rank + labelled, excerpt))
                kept_seconds += seconds
                while kept_seconds - kept[0][1].seconds >= most_seconds:
                    dropped = heapq.heappop(kept)[1]
                    dropped.path.unlink()
                    kept_seconds -= dropped.seconds
            start += seconds
        decoded_seconds, lengths[name] = decoded_seconds + start, start
        fit_turns(folder.turns.get(name, []), start, folder.last_segments.get(name))

    list(each_recording(names, cut, "reading audio"))
    excerpts = (each._replace(whole=each.seconds > WHOLE_SHARE * lengths[each.recording]) for _, each in kept)
    return sorted(excerpts, key=lambda excerpt: (excerpt.recording, excerpt.start))


def some_of_length(excerpts: Sequence[Excerpt], seconds: float) -> list[Excerpt]:
    """A random sample, as their files' names are random."""
    order = sorted(excerpts)
    return order[: int(np.searchsorted(np.cumsum([excerpt.seconds for excerpt in order]), seconds)) + 1]


def subdivide(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """Halve the longest of a few excerpts, labelled and unlabelled apart, so that some can be held out."""
    parts = []
    for labelled in True, False:
        own = [each for each in excerpts if each.labelled == labelled]
        while 0 < len(own) < FEWEST_EXCERPTS:
            if (longest := max(own, key=lambda each: each.seconds)).seconds < 2 * SHORTEST_HALF_SECONDS:
                break
            (samples, rate), start = read_audio(longest.path), longest.start
            own.remove(longest)
            longest.path.unlink()
            for number, half in enumerate(np.array_split(samples, 2)):
                write_audio(path := longest.path.with_stem(f"{longest.name}-{number}"), half, rate)
                own.append(Excerpt(path, longest.recording, start, len(half) / rate, labelled))
                start += len(half) / rate
        parts += own
    return sorted(parts, key=lambda excerpt: (excerpt.recording, excerpt.start))


def seconds_of(excerpts: Iterable[Excerpt]) -> float:
    return sum(excerpt.seconds for excerpt in excerpts)


def as_folder(turns: Turns) -> DataFolder:
    """Each excerpt is a recording, by its name, and is labelled throughout."""
    return DataFolder(
        Path("the target"),
        {excerpt.name: excerpt.path for excerpt in turns},
        {excerpt.name: list(own) for excerpt, own in turns.items()},
        {excerpt.name: [(0, excerpt.seconds)] for excerpt in turns},
    )


def _stretches(blocks: Iterable[np.ndarray], edges: Sequence[float], sample_rate: int) -> Iterator[np.ndarray]:
    """Cut at each edge, and between those so that no stretch is much longer or shorter than an excerpt."""
    held, held_from, usual = np.zeros(0, np.float32), 0, EXCERPT_SECONDS * sample_rate
    for block in blocks:
        held = np.concatenate([held, block])
        while True:
            to_edge = min((edge - held_from for edge in edges if edge >= held_from + 1), default=math.inf)
            needed = min(to_edge, 1.5 * usual)
            if len(held) < needed:
                break
            size = int(to_edge) if to_edge == needed else usual
            yield held[:size]
            held, held_from = held[size:], held_from + size
    yield held
