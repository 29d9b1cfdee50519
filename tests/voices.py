"""Four synthetic voices.

eSpeak's sound depends on all that it has said before, and so on the order of the tests. A new process has no past.
"""

import multiprocessing

import numpy as np
import soxr

from crossdiar.corpora.espeak import Espeak

VOICES = {"A": ("en-us+m3", 30), "B": ("en+f2", 70), "C": ("en-gb-scotland+m7", 55), "D": ("en-029+f4", 95)}

_clean = multiprocessing.get_context("forkserver")
_clean.set_forkserver_preload(["numpy", "crossdiar.corpora.espeak"])


def speak(lines, rate):
    """The samples of each (speaker, text)."""
    with _clean.Pool(1) as pool:
        return pool.apply(_speak, [lines, rate])


def _speak(lines, rate):
    espeak = Espeak()
    spoken = (espeak.speak(text, VOICES[who][0], 170, VOICES[who][1], 50) for who, text in lines)
    return [np.trim_zeros(soxr.resample(np.trim_zeros(each), espeak.sample_rate, rate)) / 2 for each in spoken]
