"""Conversations of synthetic voices, which the included model has never heard."""

from functools import cache
from types import SimpleNamespace

import numpy as np

from crossdiar.core.turns import Turn
from support import SEED
from toys import RATE
from voices import speak

WORDS = "we could move the meeting to friday unless somebody objects but first please read my notes about the budget"


@cache
def talk(speakers, seed=0):
    """Each letter is a turn of some seconds."""
    rng, turns, pieces = np.random.default_rng([seed, SEED] if SEED else seed), [], [np.zeros(RATE // 2)]
    lines = [(speaker, " ".join(rng.choice(WORDS.split(), 16))) for speaker in speakers]
    for speaker, speech in zip(speakers, speak(lines, RATE), strict=True):
        start = sum(map(len, pieces)) / RATE
        turns.append(Turn(start, start + len(speech) / RATE, speaker))
        pieces += [speech, np.zeros(RATE)]
    samples = np.concatenate(pieces)
    return SimpleNamespace(samples=(samples + rng.normal(0, 1e-3, len(samples))).astype(np.float32), turns=turns)
