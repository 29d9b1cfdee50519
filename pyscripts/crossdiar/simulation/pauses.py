"""Noise cut from the pauses of speech recordings: room tone, breath and rustling, as real microphones record them."""

import logging
from pathlib import Path

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none
from crossdiar.core.progress import progress
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.layouts import open_folder
from crossdiar.data.speech_detection import detect_speech

MARGIN_SECONDS = 0.15  # are left out on each side of speech, where its faint edges lie
SHORTEST_PAUSE_SECONDS, SHORTEST_SECONDS, LONGEST_SECONDS = 0.2, 2, 30
FADE_SECONDS = 0.01

log = logging.getLogger(__name__)


@all_or_none()
def write_pauses(source: Path, out: Path, count: int, sample_rate: int, seed: int = 0) -> None:
    """One file for each of up to `count` recordings of single speakers."""
    audio, written = open_folder(source).audio, 0
    for name in progress(np.random.default_rng(seed).permutation(sorted(audio)).tolist(), "cutting pauses"):
        samples = read_audio(audio[name], sample_rate)[0]
        speech = detect_speech(samples, sample_rate)
        if len(speech) and len(noise := join_pauses(samples, speech, sample_rate)):
            write_audio(out / f"pauses-{written:05d}.wav", noise / np.abs(noise).max(), sample_rate)
            if (written := written + 1) == count:
                break
    if not written:
        raise CrossdiarError(f"{source}: no recording has {SHORTEST_SECONDS} s of pauses that are not digital silence")
    log.info("%s: the pauses of %d recordings", out, written)


def join_pauses(samples: np.ndarray, speech: np.ndarray, rate: int) -> np.ndarray:
    """What lies between the stretches of `speech`; or nothing, if that is too little for a noise."""
    margin, fade = round(MARGIN_SECONDS * rate), round(FADE_SECONDS * rate)
    pauses = np.concatenate([[-margin], speech.ravel(), [len(samples) + margin]]).reshape(-1, 2)
    rise, joined = np.sin(np.linspace(0, np.pi / 2, fade)), np.zeros(fade)
    for start, end in pauses.tolist():
        pause = samples[start + margin : max(end - margin, 0)]
        if len(pause) >= SHORTEST_PAUSE_SECONDS * rate and pause.any() and len(joined) < LONGEST_SECONDS * rate:
            joined = np.concatenate([joined[:-fade], joined[-fade:] * rise[::-1] + pause[:fade] * rise, pause[fade:]])
    joined = joined[: LONGEST_SECONDS * rate]
    return joined if len(joined) >= SHORTEST_SECONDS * rate else joined[:0]
