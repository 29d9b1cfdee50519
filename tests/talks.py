"""Conversations of synthetic voices, which the included model has never heard."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import soxr

from crossdiar.core.turns import Turn
from crossdiar.corpora.espeak import Espeak
from support import SEED
from toys import RATE

VOICES = {"A": ("en-us+m3", 30), "B": ("en+f2", 70), "C": ("en-gb-scotland+m7", 55), "D": ("en-029+f4", 95)}
WORDS = "we could move the meeting to friday unless somebody objects but first please read my notes about the budget"

espeak = cache(Espeak)


@cache
def talk(speakers, seed=0):
    """Each letter is a turn of some seconds."""
    rng, turns, pieces = np.random.default_rng([seed, SEED] if SEED else seed), [], [np.zeros(RATE // 2)]
    for speaker in speakers:
        voice, pitch = VOICES[speaker]
        speech = espeak().speak(" ".join(rng.choice(WORDS.split(), 16)), voice, 170, pitch, 50)
        speech = np.trim_zeros(soxr.resample(np.trim_zeros(speech), espeak().sample_rate, RATE)) / 2
        start = sum(map(len, pieces)) / RATE
        turns.append(Turn(start, start + len(speech) / RATE, speaker))
        pieces += [speech, np.zeros(RATE)]
    samples = np.concatenate(pieces)
    return SimpleNamespace(samples=(samples + rng.normal(0, 1e-3, len(samples))).astype(np.float32), turns=turns)
