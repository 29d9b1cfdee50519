"""Kaldi data folders, in and out."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import read_text, write_lines
from crossdiar.core.turns import Turn
from crossdiar.data.commands import wav_command
from crossdiar.data.folder import DataFolder
from crossdiar.data.labels import adopt_segments, read_references, speakers_in
from crossdiar.data.outputs import claim, clear_output
from crossdiar.data.rttm import composed, parse_seconds, write_rttm
from crossdiar.data.sources import AudioSource, label_kind, parse_wav_entry, wav_entry
from crossdiar.data.uem import read_uem, write_uem

MOST_ONE_SEGMENT_SPEAKERS = 10  # for each recording. With more, ids that never recur mean unknown speakers
_FIVE_COLUMNS = re.compile(r"^[ \t]*+(?:\S++[ \t]++){4}\S", re.MULTILINE)

log = logging.getLogger(__name__)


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


def read_kaldi(path: Path, labels: bool = True) -> DataFolder:
    """Labels come from `rttm` where there is one, and else from `segments` and `utt2spk`."""
    wav_scp = path / "wav.scp"
    whole = {name: parse_wav_entry(entry, wav_scp) for name, entry in read_table(wav_scp).items()}
    folder = DataFolder(path, dict(whole), simulated=(path / "simulated").exists())
    channels: dict[str, tuple[str, int]] = {}
    with suppress(*(() if labels else (CrossdiarError,))):
        channels = read_segment_channels(path / "segments")
        folder.durations = _numbers_if_any(path / "reco2dur", "duration")
    for name, used in _channels_used(channels.values()).items():
        if name in whole and len(used) == 1:
            folder.audio[name] = wav_command([whole[name]], [*used])
    if not labels:
        return folder
    folder.regions = read_uem(*label_files(path, "uem"), ids=whole)
    speakers = read_speakers(path / "utt2spk") if (path / "utt2spk").exists() else {}
    if rttms := label_files(path, "rttm"):
        folder.turns = read_references(rttms)
        known = set(speakers.values())
        folder.shared_speaker_ids = all(speakers_in(turns) <= known for turns in folder.turns.values())
        return folder
    counts = _numbers_if_any(path / "reco2num_spk", "count")
    with_several_speakers = {name for name in counts if counts[name] > 1}
    if (path / "segments").exists() and (path / "utt2spk").exists():
        segments, folder.last_segments = _segment_turns(path / "segments", speakers)
        if not _has_a_speaker_a_segment(speakers, len(segments)):
            adopt_segments(folder, segments, folder.durations, with_several_speakers)
            _add_microphones(folder, whole, channels, speakers)
    else:
        folder.speakers = {name: speaker for name, speaker in speakers.items() if name not in with_several_speakers}
    return folder


def read_segment_channels(path: Path) -> dict[str, tuple[str, int]]:
    """Each utterance's recording and channel, where a fifth column gives one. Kaldi counts from 0, and this from 1."""
    if not (path.is_file() and _FIVE_COLUMNS.search(read_text(path))):
        return {}
    channels = {}
    for utterance, text in read_table(path).items():
        if len(fields := text.split()) == 4:
            if not re.fullmatch("[0-9]{1,3}", fields[3]):
                raise CrossdiarError(f"{path}: {utterance}: the channel {fields[3][:40]!r} is not a number from 0")
            channels[utterance] = (fields[0], int(fields[3]) + 1)
    return channels


def _channels_used[K](pairs: Iterable[tuple[K, int]]) -> dict[K, set[int]]:
    used = defaultdict(set)
    for key, channel in pairs:
        used[key].add(channel)
    return used


def _add_microphones(
    folder: DataFolder,
    whole: Mapping[str, AudioSource],
    channels: Mapping[str, tuple[str, int]],
    speakers: Mapping[str, str],
) -> None:
    pairs = (((name, speakers[utterance]), channel) for utterance, (name, channel) in channels.items())
    for (name, speaker), used in _channels_used(pairs).items():
        if name in whole and name in folder.turns and len(used) == 1:
            folder.microphones.setdefault(name, {})[speaker] = (whole[name], min(used))


def label_files(path: Path, kind: str) -> list[Path]:
    """`rttm` itself, or else the `*.rttm` beside the tables."""
    if (path / kind).is_file():
        return [path / kind]
    return sorted(
        file for file in path.iterdir() if label_kind(file) == kind and file.is_file() and file.name[0] != "."
    )


def _has_a_speaker_a_segment(speakers: Mapping[str, str], recordings: int) -> bool:
    """Kaldi's way to say that the speakers are unknown."""
    if all(utterance == speaker for utterance, speaker in speakers.items()):
        return True
    return len(set(speakers.values())) == len(speakers) > MOST_ONE_SEGMENT_SPEAKERS * recordings


def read_speakers(path: Path) -> dict[str, str]:
    speakers = read_table(path)
    for utterance, speaker in speakers.items():
        if len(speaker.split()) > 1:
            raise CrossdiarError(f"{path}: {utterance}: expected one speaker id with no spaces, found {speaker!r}")
    return {utterance: composed(speaker) for utterance, speaker in speakers.items()}


def read_numbers(path: Path, what: str) -> dict[str, float]:
    """A table such as reco2dur. `what` names its values in an error."""
    return {name: _number(text, what, path, name) for name, text in read_table(path).items()}


def _numbers_if_any(path: Path, what: str) -> dict[str, float]:
    return read_numbers(path, what) if path.exists() else {}


def _number(text: str, what: str, path: Path, name: str) -> float:
    try:
        return parse_seconds(text, what)
    except ValueError as error:
        raise CrossdiarError(f"{path}: {name}: {error}") from None


def read_segments(path: Path) -> dict[str, tuple[str, float, float]]:
    """Each utterance's recording, start and end."""
    segments = {}
    for utterance, text in read_table(path).items():
        if len(fields := text.split()) not in (3, 4):
            raise CrossdiarError(f"{path}: {utterance}: expected `recording start end`, found {text!r}")
        start = _number(fields[1], "start", path, utterance)
        end = math.inf if fields[2].rstrip("0").rstrip(".") == "-1" else _number(fields[2], "end", path, utterance)
        if end < start:
            raise CrossdiarError(f"{path}: {utterance} ends at {end} s, before its start at {start} s")
        segments[utterance] = (fields[0], start, end)
    return segments


def _segment_turns(path: Path, speakers: Mapping[str, str]) -> tuple[dict[str, list[Turn]], dict[str, str]]:
    """Each recording's segments, and the id of the one that starts last."""
    turns = defaultdict(list)
    last: dict[str, tuple[float, str]] = {}
    segments = read_segments(path)
    if missing := sorted(speakers.keys() - segments.keys()):
        log.warning("%s: lacks %s, which utt2spk lists; is it cut short?", path, some_of(missing))
    for utterance, (recording, start, end) in segments.items():
        if utterance not in speakers:
            raise CrossdiarError(f"{path}: {utterance} has no speaker in utt2spk")
        if end > start:
            turns[recording].append(Turn(start, end, speakers[utterance]))
            last[recording] = max(last.get(recording, (0, "")), (start, utterance))
    return turns, {name: utterance for name, (_, utterance) in last.items()}


def write_kaldi(folder: DataFolder, path: Path) -> None:
    """Write every table that the folder has the data for. wav.scp goes last, so a folder that has it is whole."""
    labelled = any(folder.turns.values())
    speakers = {name: folder.speakers.get(name, name) for name in folder.audio}
    tables = _segment_tables(folder) if labelled or not _sorts_by_speaker(speakers) else speaker_tables(speakers)
    if labelled:
        tables["reco2num_spk"] = {name: str(len(speakers_in(turns))) for name, turns in folder.turns.items()}
    if folder.durations:
        tables["reco2dur"] = {name: f"{seconds:.4f}" for name, seconds in folder.durations.items()}
    tables["wav.scp"] = {name: wav_entry(source) for name, source in folder.audio.items()}

    clear_output(path)
    if labelled:
        write_rttm(claim(path, "rttm"), folder.turns)
    if labelled and folder.regions:
        write_uem(claim(path, "uem"), folder.regions)
    if folder.simulated:
        write_lines(claim(path, "simulated"), ["These recordings are simulated."])
    write_tables(path, tables)


def write_tables(path: Path, tables: Mapping[str, Mapping[str, str]]) -> None:
    for name, table in tables.items():
        write_table(claim(path, name), table)


def speaker_tables(speakers: Mapping[str, str]) -> dict[str, Mapping[str, str]]:
    utterances = defaultdict(list)
    for utterance in sorted(speakers):
        utterances[speakers[utterance]].append(utterance)
    return {"utt2spk": speakers, "spk2utt": {speaker: " ".join(names) for speaker, names in utterances.items()}}


def _sorts_by_speaker(speakers: Mapping[str, str]) -> bool:
    """Kaldi wants the order of the utterances to be that of their speakers too."""
    in_order = [speakers[utterance] for utterance in sorted(speakers)]
    return in_order == sorted(in_order)


def _segment_tables(folder: DataFolder) -> dict[str, Mapping[str, str]]:
    segments, speakers = {}, {}
    for name in folder.audio:
        for index, (start, end, speaker) in enumerate(_segments_of(folder, name)):
            utterance = f"{speaker}-{index:06d}" if speaker.startswith(f"{name}-") else f"{speaker}-{name}-{index:06d}"
            while utterance in segments:  # a-b in recording c, and a in recording b-c
                utterance += "-"
            segments[utterance] = f"{name} {start:.3f} {'-1' if end == math.inf else f'{end:.3f}'}"
            speakers[utterance] = speaker
    if not _sorts_by_speaker(speakers):  # as when one speaker's id begins another's
        ranks = {speaker: f"{rank:07d}-" for rank, speaker in enumerate(sorted(set(speakers.values())))}
        segments = {ranks[speakers[utterance]] + utterance: text for utterance, text in segments.items()}
        speakers = {ranks[speaker] + utterance: speaker for utterance, speaker in speakers.items()}
    return {"segments": segments, **speaker_tables(speakers)}


def _segments_of(folder: DataFolder, name: str) -> Sequence[Turn]:
    """Kaldi wants at least one for every recording, and none that is empty."""
    turns = [
        Turn(start, end, folder.speaker_id(name, speaker))
        for start, end, speaker in folder.turns.get(name, [])
        if round(start, 3) < round(end, 3)
    ]
    return turns or [Turn(0, folder.durations.get(name, math.inf), folder.speakers.get(name, name))]
