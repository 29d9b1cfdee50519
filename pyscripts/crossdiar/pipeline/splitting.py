"""Write each speaker's audio, at the source's rate."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile

from crossdiar.core.files import all_or_none, atomic_path
from crossdiar.core.result import Diarization
from crossdiar.data.audio import INT16_SCALE, native_rate, read_blocks
from crossdiar.data.source_kinds import AudioSource

FADE_SECONDS = 0.005  # at each cut, which would click
_MOST_WAV_SAMPLES = 2**31 - 64  # of 16 bits; a longer file is RF64


def file_name(name: str) -> str:
    """An id from a wav.scp may hold a slash, which must not lead out of the folder."""
    return name.replace("%", "%25").replace("/", "%2F")


def write_speakers(
    source: AudioSource, result: Diarization, paths: Mapping[str, Path], channel: int | None = None
) -> None:
    """A speaker's turns end to end, as mono WAV. Overlap on one channel goes into each of their files."""
    for speaker, own in result.channels.items():
        _write(source, result, {speaker: paths[speaker]}, own)
    if not result.channels:
        _write(source, result, paths, channel)


def _write(source: AudioSource, result: Diarization, paths: Mapping[str, Path], channel: int | None) -> None:
    rate, position = native_rate(source), 0
    spans = {speaker: np.rint(own * rate).astype(int) for speaker, own in result.spans().items() if speaker in paths}
    with all_or_none(), ExitStack() as stack:
        files = {}
        for speaker, own in spans.items():
            container = "WAV" if np.diff(own).sum() < _MOST_WAV_SAMPLES else "RF64"
            scratch = stack.enter_context(atomic_path(paths[speaker]))
            files[speaker] = stack.enter_context(soundfile.SoundFile(scratch, "w", rate, 1, "PCM_16", format=container))
        for block, _ in read_blocks(source, rate, channel):
            after = position + len(block)
            for speaker, own in spans.items():
                for start, end in own[
                    np.searchsorted(own[:, 1], position, "right") : np.searchsorted(own[:, 0], after)
                ]:
                    places = np.arange(max(start, position), min(end, after))
                    gain = (np.minimum(places - start, end - 1 - places) / (FADE_SECONDS * rate)).clip(max=1)
                    samples = np.rint(block[places - position] * gain * INT16_SCALE)
                    files[speaker].write(samples.clip(-INT16_SCALE, INT16_SCALE - 1).astype(np.int16))
            position = after
