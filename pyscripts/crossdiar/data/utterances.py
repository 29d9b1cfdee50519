"""A data folder for verification: utterances of one speaker each, some with a known domain."""

import logging
import math
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.data.audio import read_audio
from crossdiar.data.commands import wav_command
from crossdiar.data.kaldi import read_segment_channels, read_segments, read_speakers, read_table
from crossdiar.data.layouts import open_folder
from crossdiar.data.outputs import written_files
from crossdiar.data.rttm import composed
from crossdiar.data.sources import AudioSource, parse_wav_entry

DOMAINS = "utt2domain"

log = logging.getLogger(__name__)


class Utterance(NamedTuple):
    source: AudioSource
    start: float = 0
    end: float = math.inf

    def read(self, sample_rate: int) -> np.ndarray:
        if self.end == math.inf and not self.start:
            return read_audio(self.source, sample_rate)[0]
        samples = _last_recording(self.source, sample_rate)
        return samples[round(self.start * sample_rate) : round(min(self.end * sample_rate, len(samples)))]


@lru_cache(maxsize=1)
def _last_recording(source: AudioSource, sample_rate: int) -> np.ndarray:
    return read_audio(source, sample_rate)[0]


@dataclass
class Utterances:
    audio: dict[str, Utterance]
    speakers: dict[str, str] = field(default_factory=dict)
    recordings: dict[str, str] = field(default_factory=dict)
    domains: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)  # a file's path below the folder, and its id

    def recording_domains(self) -> dict[str, str]:
        return {self.recordings[name]: domain for name, domain in self.domains.items()}


def open_utterances(path: Path) -> Utterances:
    """Kaldi's segments where there are any, and else whole recordings."""
    try:
        folder = open_folder(path)
    except CrossdiarError as error:  # embedding needs no labels, and what needs speakers says that it lacks them
        folder = open_folder(path, labels=False)
        log.warning("warning: the labels are not used: %s", error)
    audio = {name: Utterance(source) for name, source in folder.audio.items()}
    speakers = {name: turns[0].speaker for name, turns in folder.turns.items() if turns} | folder.speakers
    found = Utterances(audio, speakers, {name: name for name in audio})
    if (path / "segments").is_file() and (path / "wav.scp").is_file() and "segments" not in written_files(path):
        segments = read_segments(path / "segments")
        if strays := sorted({recording for recording, *_ in segments.values()} - audio.keys()):
            raise CrossdiarError(f"{path / 'segments'}: names {some_of(strays)}, which wav.scp lacks")
        found = Utterances(
            {name: Utterance(folder.audio[recording], *span) for name, (recording, *span) in segments.items()},
            read_speakers(path / "utt2spk") if (path / "utt2spk").exists() else {},
            {name: recording for name, (recording, *_) in segments.items()},
        )
        entries = read_table(path / "wav.scp")
        for name, (recording, channel) in read_segment_channels(path / "segments").items():
            source = wav_command([parse_wav_entry(entries[recording], path / "wav.scp")], [channel])
            found.audio[name] = found.audio[name]._replace(source=source)
    else:
        root = path.absolute()
        files = {name: file for name, file in folder.audio.items() if isinstance(file, Path)}
        found.aliases = {str(file.relative_to(root)): name for name, file in files.items() if file.is_relative_to(root)}
    if (path / DOMAINS).is_file():
        found.domains = _read_domains(path / DOMAINS, found)
    return found


def _read_domains(path: Path, found: Utterances) -> dict[str, str]:
    """Its lines name utterances, files or whole recordings."""
    table = {}
    for name, domain in read_table(path).items():
        if "\t" in domain:
            raise CrossdiarError(f"{path}: {name}: expected one domain, found the columns {domain!r}")
        table[found.aliases.get(name, name)] = composed(" ".join(domain.split()))
    if strays := sorted(table.keys() - found.audio.keys() - set(found.recordings.values())):
        raise CrossdiarError(f"{path}: names {some_of(strays)}, but the ids here are {some_of(found.audio)}")
    domains = {name: table.get(name, table.get(recording)) for name, recording in found.recordings.items()}
    return {name: domain for name, domain in domains.items() if domain}
