"""Audio for miniature corpora. A speaker is a pitch, so a test can hear whose side of a call it was given."""

import zlib

import numpy as np
import soundfile


def pitch_of(speaker):
    return 200 + 10 * (zlib.crc32(speaker.encode()) % 150)


def pitch_in(samples, rate):
    return round(np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples), -1)


def talk(turns, seconds, rate):
    """Turns of (start, end, speaker) over a faint hiss."""
    time = np.arange(round(seconds * rate)) / rate
    samples = np.random.default_rng(0).normal(0, 0.001, len(time))
    for start, end, speaker in turns:
        samples += 0.2 * np.sin(2 * np.pi * pitch_of(speaker) * time) * ((start <= time) & (time < end))
    return samples


def monologue(speaker, rate):
    """Two utterances of 1.6 s, with a pause between them."""
    return talk([(0.3, 1.9, speaker), (2.6, 4.2, speaker)], 4.5, rate)


def write_sound(path, samples, rate, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)


def write_sphere(path, *channels):
    write_sound(path, np.stack(channels, axis=1), 8000, format="NIST", subtype="ULAW")
