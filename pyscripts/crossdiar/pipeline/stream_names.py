"""From a stream's cluster labels to the names in its turns: `speaker1` and on as they first talk, or enrolled ones."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

from crossdiar.clustering.names import People, name_clusters
from crossdiar.core.activity import bridge
from crossdiar.core.result import turns_of
from crossdiar.core.turns import Turn
from crossdiar.pipeline.tracking import ClusterTracker, EendTracker

NAME_SLACK = 0.1  # a name stays while its score is this near to the threshold, so that it does not come and go


class StreamNames:
    def __init__(self, most: int) -> None:
        self._most, self._used = most, 0  # of the numbers
        self._numbered: dict[str, str] = {}  # by label, as are the enrolled
        self._enrolled: dict[str, str] = {}

    def __call__(
        self, turns: Sequence[Turn], tracker: ClusterTracker | EendTracker, people: People | None
    ) -> list[Turn]:
        """One step's turns, whose speakers are labels. Two labels with one name are one person."""
        if turns and people and isinstance(tracker, ClusterTracker):
            self._recognise(tracker, people)
        spans: dict[str, list[tuple[float, float]]] = {}
        for start, end, label in turns:
            spans.setdefault(self._enrolled.get(label) or self._number(label, people), []).append((start, end))
        return turns_of({name: bridge(np.array(own), 0) for name, own in spans.items()})

    def hand_over(self, named: Sequence[Turn], labelled: Sequence[Turn]) -> None:
        """A new tracker has `labelled` the same audio. Each of its labels takes the name that it overlaps most."""
        names, labels = sorted(self._numbered.values()), sorted({turn.speaker for turn in labelled})
        seconds = np.zeros((len(labels), len(names)))
        for old, new in product(named, labelled):
            if old.speaker in names and (overlap := min(old.end, new.end) - max(old.start, new.start)) > 0:
                seconds[labels.index(new.speaker), names.index(old.speaker)] += overlap
        pairs = zip(*linear_sum_assignment(seconds, maximize=True), strict=True)
        self._numbered, self._enrolled = {labels[row]: names[at] for row, at in pairs if seconds[row, at]}, {}

    def _recognise(self, tracker: ClusterTracker, people: People) -> None:
        labels, centroids, seconds = tracker.centroids()
        lenient = people._replace(threshold=people.threshold - NAME_SLACK)
        sure, likely = (name_clusters(centroids, seconds, each) for each in (people, lenient))
        for label, name, still in zip(map(str, labels), sure, likely, strict=True):
            if name:
                self._enrolled[label] = name
            elif self._enrolled.get(label) != still:
                self._enrolled.pop(label, None)

    def _number(self, label: str, people: People | None) -> str:
        """Only after a handover can the numbers run out. One that no label has is then used again."""
        if label not in self._numbered:
            taken = {*self._numbered.values(), *(people.names if people else ())}
            number = self._used + 1 if self._used < self._most else 1
            while f"speaker{number}" in taken:
                number += 1
            self._numbered[label], self._used = f"speaker{number}", max(self._used, number)
        return self._numbered[label]
