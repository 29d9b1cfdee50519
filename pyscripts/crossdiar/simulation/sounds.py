"""Sounds that a diarizer must not take for a speaker: music, a telephone's tones, and the clatter of a room."""

import numpy as np

NOISE_SECONDS = 20
_KEYPAD_ROWS, _KEYPAD_COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477, 1633)
_CALL_TONES = ((440, 480), (400, 450), (425,), (480, 620), (350, 440), (400, 425), (1000,), (1400,))
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 4, 7, 9))


def generate_tones(rng: np.random.Generator, sample_rate: int) -> np.ndarray:
    """Ringing, engaged and dial tones, keypad tones, beeps and warbles, one bout after another."""
    tones: list[np.ndarray] = []
    while sum(map(len, tones)) < NOISE_SECONDS * sample_rate:
        kind = rng.integers(4)
        on, off = rng.uniform(0.06, 0.4, 2) if kind in (0, 3) else rng.uniform(0.3, 2.5, 2)
        pitches = (
            _CALL_TONES[rng.integers(len(_CALL_TONES))] if kind == 1 else rng.uniform(300, 2500, rng.integers(1, 4))
        )
        times = np.arange(round(on * sample_rate)) / sample_rate
        warble = 1 + (kind == 2) * np.sin(2 * np.pi * rng.uniform(8, 25) * times)
        for _ in range(max(round(rng.uniform(2, 8) / (on + off)), 1)):
            if kind == 0:
                pitches = (rng.choice(_KEYPAD_ROWS), rng.choice(_KEYPAD_COLUMNS))
            tone = np.mean([np.sin(2 * np.pi * hertz * times) for hertz in pitches], axis=0)
            tones += [tone * warble, np.zeros(round(off * sample_rate))]
    return np.concatenate(tones)[: NOISE_SECONDS * sample_rate]


def generate_music(rng: np.random.Generator, sample_rate: int) -> np.ndarray:
    """Up to four instruments in one key, each with its own range, timbre and rhythm, and often drums."""
    music = np.zeros(NOISE_SECONDS * sample_rate)
    beat, key, scale = 60 / rng.uniform(60, 150), 55 * 2 ** rng.random(), _SCALES[rng.integers(len(_SCALES))]
    for _ in range(rng.integers(1, 5)):
        octave, chord, gain = rng.integers(4), rng.choice([1, 1, 3]), rng.uniform(0.3, 1)
        timbre = rng.uniform(0.2, 1, 24) * np.arange(1, 25) ** -rng.uniform(0.5, 2.5)
        attack, decay = 10 ** rng.uniform(-2.5, -0.8), 10 ** rng.uniform(-0.8, 0.8)
        vibrato, pace = rng.choice([0, rng.uniform(0, 0.012)]), rng.choice([0.25, 0.5, 1, 2])
        at, degree = 0, 0
        while at < len(music):
            seconds = beat * pace * rng.choice([1, 1, 1, 2, 3])
            times = np.arange(round(seconds * sample_rate)) / sample_rate
            envelope = np.minimum(np.minimum(times / attack, (seconds - times) / 0.02), 1) * np.exp(-times / decay)
            bent = times + vibrato * np.sin(2 * np.pi * 5.5 * times) / (2 * np.pi * 5.5)
            degree = int(np.clip(degree + rng.integers(-3, 4), 0, 10))
            for step in range(degree, degree + 2 * chord * (rng.random() < 0.9), 2):
                hertz = key * 2 ** (octave + step // len(scale) + scale[step % len(scale)] / 12)
                _add(music, at, gain / chord**0.5 * envelope * _wave(timbre, hertz, bent, sample_rate))
            at += len(times)
    if rng.random() < 0.5:
        loudness = music.std() * rng.uniform(0.5, 3)
        drums = [loudness * _burst(rng, sample_rate, rng.uniform(0.05, 0.3), struck=True) for _ in range(3)]
        pattern = rng.integers(len(drums) + 1, size=8)
        for number, at in enumerate(range(0, len(music), round(beat * sample_rate / 2))):
            if pattern[number % 8] < len(drums):
                _add(music, at, drums[pattern[number % 8]])
    return music


def generate_clatter(rng: np.random.Generator, sample_rate: int) -> np.ndarray:
    """Knocks, keys, rustling and breath."""
    sound = rng.normal(0, 10 ** rng.uniform(-3, -1.5), NOISE_SECONDS * sample_rate)
    for at in rng.integers(len(sound), size=rng.integers(8, 80)):
        burst = _burst(rng, sample_rate, 10 ** rng.uniform(-1.5, 0.1), struck=rng.random() < 0.6)
        _add(sound, at, burst * 10 ** rng.uniform(-1, 0))
    return sound


def _wave(timbre: np.ndarray, hertz: float, times: np.ndarray, sample_rate: int) -> np.ndarray:
    harmonics = np.append(0, timbre[: int(sample_rate / 2 / hertz)])
    cycle = np.fft.irfft(harmonics, 1024) * 512
    return cycle[(hertz * times * 1024).astype(np.int64) % 1024]


def _burst(rng: np.random.Generator, sample_rate: int, seconds: float, struck: bool) -> np.ndarray:
    """Noise around one frequency, which either dies away or swells and fades."""
    samples = round(seconds * sample_rate)
    octaves = np.log2(np.fft.rfftfreq(samples, 1 / sample_rate).clip(min=20) / 10 ** rng.uniform(1.8, 3.5))
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=samples)) / (1 + (octaves / rng.uniform(0.1, 2)) ** 2), samples)
    return noise / noise.std() * (np.exp(-np.linspace(0, 6, samples)) if struck else np.hanning(samples))


def _add(sound: np.ndarray, at: int, event: np.ndarray) -> None:
    under = sound[at : at + len(event)]
    under += event[: len(under)]
