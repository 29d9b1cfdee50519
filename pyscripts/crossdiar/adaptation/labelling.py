"""Which minutes of the target are most worth labelling."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.core.result import POSTERIOR_RATE, Diarization
from crossdiar.core.turns import Turn
from crossdiar.scoring.der import diarization_errors

LABELLING_SECONDS, STRETCH_SECONDS = 600, 60


class Stretch(NamedTuple):
    recording: str
    start: float
    end: float


def worth_labelling(results: Mapping[Excerpt, Diarization], others: Mapping[Excerpt, Sequence[Turn]]) -> list[Stretch]:
    """The minutes in which a model is least sure and most at odds with another, from as many recordings as can be."""
    doubts = {}
    for excerpt, result in results.items():
        edges = np.linspace(0, excerpt.seconds, max(round(excerpt.seconds / STRETCH_SECONDS), 1) + 1).tolist()
        regions = {str(start): [(start, end)] for start, end in pairwise(edges)}
        errors = diarization_errors(dict.fromkeys(regions, result), dict.fromkeys(regions, others[excerpt]), regions)
        unsure = np.minimum(result.posteriors, 1 - result.posteriors).sum(1) / POSTERIOR_RATE
        for name, [(start, end)] in regions.items():
            if errors[name].speech and not excerpt.labelled:
                seconds = errors[name].wrong + unsure[round(start * POSTERIOR_RATE) : round(end * POSTERIOR_RATE)].sum()
                stretch = Stretch(excerpt.recording, round(excerpt.start + start, 2), round(excerpt.start + end, 2))
                doubts[stretch] = seconds / (end - start)
    taken, places = Counter[str](), {}
    for stretch in sorted(doubts, key=lambda stretch: -doubts[stretch]):
        places[stretch] = taken[stretch.recording]
        taken[stretch.recording] += 1
    order = sorted(places, key=places.__getitem__)
    middles = np.cumsum([end - start for _, start, end in order]) - [(end - start) / 2 for _, start, end in order]
    return sorted(order[: int((middles < LABELLING_SECONDS).sum())])
