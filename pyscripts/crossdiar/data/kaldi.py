"""Kaldi data folders, in and out."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from crossdiar.data.folder import DataFolder
from crossdiar.data.rttm import Turn, read_rttm, write_rttm
from crossdiar.data.sources import parse_wav_entry, wav_entry
from crossdiar.data.uem import read_uem, write_uem
from crossdiar.errors import CrossdiarError
from crossdiar.files import read_text, write_lines

_TABLES = ("wav.scp", "segments", "utt2spk", "spk2utt", "reco2dur", "reco2num_spk", "rttm", "uem", "simulated")


def read_table(path: Path) -> dict[str, str]:
    """Each line's first word, and the rest of it."""
    table: dict[str, str] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := line.split(maxsplit=1)):
            continue
        if len(fields) == 1:
            raise CrossdiarError(f"{path}:{number}: expected an id and a value, found only {fields[0]!r}")
        if table.setdefault(fields[0], value := fields[1].strip()) != value:
            raise CrossdiarError(f"{path}:{number}: {fields[0]} is listed twice, with different values")
    return table


def write_table(path: Path, table: Mapping[str, object]) -> None:
    write_lines(path, (f"{key} {table[key]}" for key in sorted(table)))


def read_kaldi(path: Path) -> DataFolder:
    """Labels come from `rttm` where there is one, and else from `segments` and `utt2spk`."""
    wav_scp = path / "wav.scp"
    audio = {name: parse_wav_entry(entry, wav_scp) for name, entry in read_table(wav_scp).items()}
    folder = DataFolder(path, audio, simulated=(path / "simulated").exists())
    if (path / "reco2dur").exists():
        durations = read_table(path / "reco2dur").items()
        folder.durations = {name: _seconds(text, path / "reco2dur", name) for name, text in durations}
    if uems := label_files(path, "uem"):
        folder.regions = read_uem(*uems)
    if rttms := label_files(path, "rttm"):
        folder.turns = read_rttm(*rttms)
    elif (path / "segments").exists() and (path / "utt2spk").exists():
        folder.turns = _read_segments(path / "segments", _read_speakers(path / "utt2spk"))
        folder.shared_speaker_ids = True
    elif (path / "utt2spk").exists():
        folder.speakers = _read_speakers(path / "utt2spk")
    return folder


def label_files(path: Path, kind: str) -> list[Path]:
    """`rttm` itself, or else the `*.rttm` beside the tables."""
    if (path / kind).is_file():
        return [path / kind]
    return sorted(file for file in path.iterdir() if file.suffix.lower() == f".{kind}" and file.name[0] != ".")


def _read_speakers(path: Path) -> dict[str, str]:
    speakers = read_table(path)
    for utterance, speaker in speakers.items():
        if len(speaker.split()) > 1:
            raise CrossdiarError(f"{path}: {utterance}: expected one speaker id with no spaces, found {speaker!r}")
    return speakers


def _seconds(text: str, path: Path, name: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise CrossdiarError(f"{path}: {name}: expected seconds such as 1.25, found {text!r}")


def _read_segments(path: Path, speakers: Mapping[str, str]) -> dict[str, list[Turn]]:
    turns = defaultdict(list)
    for utterance, text in read_table(path).items():
        if len(fields := text.split()) != 3:
            raise CrossdiarError(f"{path}: {utterance}: expected `recording start end`, found {text!r}")
        if utterance not in speakers:
            raise CrossdiarError(f"{path}: {utterance} has no speaker in utt2spk")
        start = _seconds(fields[1], path, utterance)
        end = math.inf if fields[2].rstrip("0").rstrip(".") == "-1" else _seconds(fields[2], path, utterance)
        if end < start:
            raise CrossdiarError(f"{path}: {utterance} ends at {end} s, before its start at {start} s")
        if end > start:
            turns[fields[0]].append(Turn(start, end, speakers[utterance]))
    return {name: sorted(its_turns) for name, its_turns in turns.items()}


def write_kaldi(folder: DataFolder, path: Path) -> None:
    """Write the tables that the folder has facts for. wav.scp goes last, so a folder that has it is whole."""
    entries = {name: wav_entry(source) for name, source in folder.audio.items()}
    for table in _TABLES:
        (path / table).unlink(missing_ok=True)
    speakers = {name: folder.speakers.get(name, name) for name in folder.audio}
    if any(folder.turns.values()):
        speakers = _write_labels(folder, path)
    utterances = defaultdict(list)
    for utterance in sorted(speakers):
        utterances[speakers[utterance]].append(utterance)
    write_table(path / "utt2spk", speakers)
    write_table(path / "spk2utt", {speaker: " ".join(names) for speaker, names in utterances.items()})
    if folder.durations:
        write_table(path / "reco2dur", {name: f"{seconds:.4f}" for name, seconds in folder.durations.items()})
    if folder.simulated:
        write_lines(path / "simulated", ["These recordings are simulated."])
    write_table(path / "wav.scp", entries)


def _write_labels(folder: DataFolder, path: Path) -> dict[str, str]:
    segments, speakers = {}, {}
    for name, turns in folder.turns.items():
        for index, (start, end, speaker) in enumerate(turns):
            # Kaldi wants utterances sorted as their speakers are, so the speaker comes first in the id.
            speaker = speaker if folder.shared_speaker_ids else f"{name}-{speaker}"
            utterance = f"{speaker}-{name}-{index:06d}" if folder.shared_speaker_ids else f"{speaker}-{index:06d}"
            segments[utterance] = f"{name} {start:.3f} {-1 if end == math.inf else end:.3f}"
            speakers[utterance] = speaker
    write_table(path / "segments", segments)
    counts = {name: len({turn.speaker for turn in turns}) for name, turns in folder.turns.items()}
    write_table(path / "reco2num_spk", counts)
    if folder.regions:
        write_uem(path / "uem", folder.regions)
    if folder.regions or not folder.shared_speaker_ids:
        write_rttm(path / "rttm", folder.turns)
    return speakers
