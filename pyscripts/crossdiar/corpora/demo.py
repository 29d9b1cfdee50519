"""The demo's corpus, made from nothing: folders of synthetic speakers, and the target domain's rooms and noises."""

import zlib
from pathlib import Path

import numpy as np
import soxr

from crossdiar.core.progress import progress
from crossdiar.core.shard import WHOLE, Shard
from crossdiar.corpora.espeak import Espeak
from crossdiar.data.audio import write_audio
from crossdiar.simulation.generated import generate_noise, generate_room

SAMPLE_RATE = 8000
SPEAKERS = {"speech": 240, "target-speech": 60, "test-speech": 40}
SENTENCES = 8
TARGET_ROOMS, TARGET_NOISES = 30, 10
TARGET_RT60 = (0.7, 1.1)

ACCENTS = ("en-us", "en", "en-gb-scotland", "en-029")
SENTENCE_PARTS = (
    "yesterday|after lunch|every morning|last winter|to be honest|at long last|before the meeting|once in a while",
    "my neighbour|the young doctor|a tired driver|our oldest friend|the new manager|her brother|that quiet student",
    "carried|painted|forgot|measured|borrowed|repaired|described|photographed|ordered|chose",
    "a wooden bridge|seven yellow boxes|the broken window|some fresh bread|a huge machine|the evening paper",
    "near the station|without any help|for a good price|during the storm|just outside the village|with great care",
)


def write_demo_corpus(out: Path, shard: Shard = WHOLE, sessions: int = 1) -> None:
    """No two of the three folders share a voice variant, so the test speakers' timbre is new to a model too."""
    espeak = Espeak()
    # The whispering variants have no pitch to tell apart, and `fast` only changes the rate.
    variants = [name for name in espeak.variants() if not name.lower().startswith(("whisper", "fast"))]
    groups = {"speech": variants[0::5] + variants[1::5] + variants[2::5], "target-speech": variants[3::5]}
    groups["test-speech"] = variants[4::5]
    speakers = [(folder, index) for folder, count in SPEAKERS.items() for index in range(count)]
    for folder, index in progress(shard.of(speakers), "making voices"):
        name = f"{folder.removesuffix('-speech')}{index:03d}"
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        count = 1 if folder == "speech" else sessions
        samples = _talk(espeak, rng, groups[folder][index % len(groups[folder])], count * SENTENCES)
        for number, session in enumerate(np.array_split(samples, count), 1):
            write_audio(out / folder / name / f"{name}{f'-{number}' * (count > 1)}.wav", session, SAMPLE_RATE)

    for index in shard.of(range(TARGET_ROOMS)):
        room = generate_room(np.random.default_rng([0, index]), SAMPLE_RATE, TARGET_RT60)
        write_audio(out / "target-rirs" / f"room{index:02d}.wav", room, SAMPLE_RATE)
    for index in shard.of(range(TARGET_NOISES)):
        write_audio(
            out / "target-noise" / f"noise{index:02d}.wav", _office(np.random.default_rng([0, index])), SAMPLE_RATE
        )


def _talk(espeak: Espeak, rng: np.random.Generator, variant: str, sentences: int) -> np.ndarray:
    voice = f"{rng.choice(ACCENTS)}+{variant}"
    rate, pitch, pitch_range = (int(rng.integers(*bounds)) for bounds in ((150, 200), (25, 80), (30, 70)))
    spoken = []
    for _ in range(sentences):
        words = [str(rng.choice(part.split("|"))) for part in SENTENCE_PARTS][rng.integers(2) : rng.integers(4, 6)]
        spoken += [espeak.speak(" ".join(words), voice, rate, pitch, pitch_range), np.zeros(espeak.sample_rate // 2)]
    # Played a little fast or slow, a voice has a shorter or a longer vocal tract.
    return soxr.resample(np.concatenate(spoken), espeak.sample_rate * rng.uniform(0.9, 1.1), SAMPLE_RATE)


def _office(rng: np.random.Generator) -> np.ndarray:
    """Beeps and buzzes over a steady noise: sounds with a pitch, which in pre-training only speech has."""
    noise = 0.3 * generate_noise(rng, SAMPLE_RATE)
    for _ in range(20):
        times = np.arange(rng.integers(SAMPLE_RATE // 5, SAMPLE_RATE)) / SAMPLE_RATE
        hertz = rng.uniform(150, 600)
        buzz = sum(rng.random() * np.sin(2 * np.pi * harmonic * hertz * times) for harmonic in range(1, 7))
        start = rng.integers(len(noise) - len(times))
        noise[start : start + len(times)] += 0.15 * buzz * np.hanning(len(times)) ** 0.3
    return noise
