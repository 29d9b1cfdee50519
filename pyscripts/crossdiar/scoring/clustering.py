"""dscore's clustering metrics. A frame's class is the set of speakers in it, and no two recordings share a class."""

import math
import random
from dataclasses import dataclass, field

import numpy as np

from crossdiar.scoring.spans import Partition
from crossdiar.scoring.tally import Tally
from crossdiar.scoring.timeline import Timeline


@dataclass(frozen=True)
class Classes(Tally):
    """Sums over the classes of one side. Here n is the frames in a class, and m those it shares with one opposite."""

    count: float = 0.0
    squares: float = 0.0  # n * n
    bits: float = 0.0  # n * log2(n)
    purity: float = 0.0  # m * m / n


@dataclass(frozen=True)
class Contingency(Tally):
    """What the metrics need of the table of reference against system classes."""

    frames: float = 0.0
    joint_bits: float = 0.0  # m * log2(m)
    reference: Classes = field(default_factory=Classes)
    system: Classes = field(default_factory=Classes)

    def metrics(self) -> dict[str, float]:
        if not self.frames:  # nothing to disagree on, as with one frame
            return Contingency(1, 0, Classes(1, 1, 0, 1), Classes(1, 1, 0, 1)).metrics()
        precision, recall = self.system.purity / self.frames, self.reference.purity / self.frames
        reference_entropy, system_entropy = self._entropy(self.reference), self._entropy(self.system)
        information = max(0.0, reference_entropy - self._entropy_given(self.system))
        if reference_entropy and system_entropy:
            normalised = min(1.0, information / math.sqrt(reference_entropy * system_entropy))
        else:
            normalised = float(reference_entropy == system_entropy)
        return {
            "b3_precision": precision,
            "b3_recall": recall,
            "b3_f1": 2 * precision * recall / (precision + recall),
            "gkt_ref_sys": self._tau(recall, self.system),
            "gkt_sys_ref": self._tau(precision, self.reference),
            "h_ref_given_sys": self._entropy_given(self.system),
            "h_sys_given_ref": self._entropy_given(self.reference),
            "mi": information,
            "nmi": normalised,
        }

    def _entropy(self, side: Classes) -> float:
        return max(0.0, math.log2(self.frames) - side.bits / self.frames) if side.count > 1 else 0.0

    def _entropy_given(self, known: Classes) -> float:
        return max(0.0, (known.bits - self.joint_bits) / self.frames)

    def _tau(self, guessed_right: float, guessed: Classes) -> float:
        """Goodman and Kruskal's tau: how much better one side's class is guessed with the other's known."""
        by_chance = guessed.squares / self.frames**2
        return max(0.0, (guessed_right - by_chance) / (1 - by_chance)) if guessed.count > 1 else 1.0


def contingency_on(timeline: Timeline) -> dict[str, Contingency]:
    layers = timeline.regions, timeline.reference.turns, timeline.system.turns
    partition = Partition(*layers)
    scored = (partition.depth(0) > 0) & (partition.length > 0)
    length, recording = partition.length[scored], partition.start[scored] // timeline.stride

    # A class is known by the sum of its recording's and its speakers' random 64-bit keys, however many they are.
    keys = random.Random(0)
    in_recording, in_reference, in_system = (
        partition.depth(index, _draw(keys, layer.owner.max(initial=0) + 1)[layer.owner])[scored]
        for index, layer in enumerate(layers)
    )
    _, cell_interval, cell = np.unique(in_recording + in_reference + in_system, return_index=True, return_inverse=True)
    shared, cell_recording = np.bincount(cell, length), recording[cell_interval]

    def by_recording(values: np.ndarray) -> list[float]:
        return timeline.sum_by_recording(cell_recording, values).tolist()

    def classes(in_side: np.ndarray) -> list[Classes]:
        _, its_class = np.unique((in_recording + in_side)[cell_interval], return_inverse=True)
        size = np.bincount(its_class, shared)[its_class]
        part = 1 / np.bincount(its_class)[its_class]
        count = np.rint(by_recording(part)).tolist()
        sums = map(by_recording, (shared * size, shared * np.log2(size), shared**2 / size))
        return list(map(Classes, count, *sums, strict=True))

    sums = by_recording(shared), by_recording(shared * np.log2(shared)), classes(in_reference), classes(in_system)
    return dict(zip(timeline.recordings, map(Contingency, *sums, strict=True), strict=True))


def _draw(keys: random.Random, count: int) -> np.ndarray:
    return np.frombuffer(keys.randbytes(8 * int(count)), dtype=np.uint64)
