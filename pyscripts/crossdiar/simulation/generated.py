"""Rooms, devices and noises for users who have none."""

from pathlib import Path

import numpy as np

from crossdiar.core.files import all_or_none
from crossdiar.data.audio import write_audio
from crossdiar.simulation.responses import RESPONSE_SECONDS
from crossdiar.simulation.sounds import NOISE_SECONDS, generate_clatter, generate_music, generate_tones

_DECAY_PER_RT60 = np.log(1000)


def generate_room(rng: np.random.Generator, sample_rate: int, rt60: tuple[float, float] = (0.1, 0.8)) -> np.ndarray:
    """A statistical room: the direct sound, then echoes that grow denser and die away, the high ones first."""
    times = np.arange(RESPONSE_SECONDS * sample_rate) / sample_rate
    seconds = rng.uniform(*rt60)
    # The number of echoes a second grows with the square of time, until they merge into noise.
    density = np.clip((times / rng.uniform(0.03, 0.08)) ** 2, 0.01, 1)
    echoes = rng.normal(size=len(times)) * (rng.random(len(times)) < density) / density**0.25 * (times > 0.002)
    low = np.convolve(echoes, np.full(4, 0.25))[: len(times)]
    decay = np.exp(-_DECAY_PER_RT60 * times / seconds)
    tail = low * decay + (echoes - low) * decay ** rng.uniform(1, 1.8)
    direct_to_reverberant_db = rng.uniform(-4, 10) - 10 * np.log10(seconds / 0.3)
    response = (tail / np.linalg.norm(tail) * 10 ** (-direct_to_reverberant_db / 20)).clip(-0.9, 0.9)
    response[0] = 1
    return response.astype(np.float32)


def generate_noise(rng: np.random.Generator, sample_rate: int) -> np.ndarray:
    """Noise of a random colour that swells and fades, at times with mains hum. It loops without a click."""
    samples = NOISE_SECONDS * sample_rate
    hertz = np.fft.rfftfreq(samples, 1 / sample_rate).clip(min=40)
    bumps_db = np.interp(np.log(hertz), np.linspace(np.log(40), np.log(sample_rate / 2), 8), rng.normal(0, 4, 8))
    colour = hertz ** -rng.uniform(0, 1) * 10 ** (bumps_db / 20)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=samples)) * colour, samples)
    phase = 2 * np.pi * np.arange(samples) / sample_rate
    noise *= (1 + rng.uniform(0, 0.5) * np.sin(phase * rng.integers(1, 20) / NOISE_SECONDS)) / noise.std()
    if rng.random() < 0.3:
        mains = rng.choice([50, 60])
        noise += sum(rng.uniform(0, 1.5) / harmonic * np.sin(phase * mains * harmonic) for harmonic in range(1, 8))
    return (noise / np.abs(noise).max()).astype(np.float32)


def generate_device(rng: np.random.Generator, sample_rate: int) -> np.ndarray:
    """A cheap microphone or loudspeaker: a pass band with a few resonances and notches."""
    hertz = np.fft.rfftfreq(sample_rate // 64, 1 / sample_rate).clip(min=1)
    ripple_db = np.interp(np.sqrt(hertz), np.linspace(0, np.sqrt(sample_rate / 2), 12), rng.normal(0, 8, 12))
    band = (1 + (rng.uniform(50, 600) / hertz) ** 4) * (1 + (hertz / (rng.uniform(0.2, 0.5) * sample_rate)) ** 8)
    response = np.fft.fftshift(np.fft.irfft(10 ** (ripple_db / 20) / np.sqrt(band)))
    return (response * np.hanning(len(response)) / np.abs(response).max()).astype(np.float32)


def generate_sound(rng: np.random.Generator, sample_rate: int) -> np.ndarray:
    """Anything that is not speech."""
    kinds = (generate_noise, generate_music, generate_music, generate_tones, generate_clatter)
    sound = kinds[rng.integers(len(kinds))](rng, sample_rate)
    return (sound / np.abs(sound).max()).astype(np.float32)


GENERATORS = {"rooms": generate_room, "noises": generate_noise, "sounds": generate_sound, "devices": generate_device}


@all_or_none()
def write_generated(kind: str, out: Path, count: int, sample_rate: int, seed: int = 0) -> None:
    for index in range(count):
        samples = GENERATORS[kind](np.random.default_rng([seed, index]), sample_rate)
        write_audio(out / f"{kind}-{index:05d}.wav", samples, sample_rate)
