"""lhotse manifests, in and out."""

import gzip
import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import atomic_path
from crossdiar.core.turns import Turn
from crossdiar.data.commands import as_command, wav_command
from crossdiar.data.folder import DataFolder, Microphone
from crossdiar.data.labels import adopt_segments
from crossdiar.data.manifest_files import kind_of, supervisions_beside
from crossdiar.data.outputs import claim, clear_output
from crossdiar.data.rttm import composed
from crossdiar.data.sources import AudioSource, as_id, locate
from crossdiar.data.uem import join_regions, read_uem, write_uem

_FAULTS = ValueError, TypeError, KeyError, AttributeError, AssertionError, ArithmeticError, EOFError, gzip.BadGzipFile

log = logging.getLogger(__name__)


def read_manifests(path: Path, labels: bool = True) -> DataFolder:
    """Read cuts, or recordings with their supervisions."""
    import lhotse

    regions, channels = defaultdict(list), defaultdict[str, set[int]](set)
    try:
        if kind_of(path) == "recordings":
            recordings = _load(lhotse.RecordingSet, path)
            beside = labels and supervisions_beside(path)
            supervisions = _load(lhotse.SupervisionSet, beside) if beside else []
        else:
            cuts = _load(lhotse.CutSet, path)
            recordings = list({cut.recording.id: cut.recording for cut in cuts}.values())
            placed = (each.with_offset(cut.start) for cut in cuts for each in cut.supervisions if labels)
            supervisions = list({each.id: each for each in placed}.values())
            for cut in cuts:
                regions[as_id(cut.recording.id)].append((cut.start, cut.end))
                channels[cut.recording.id].update(_channels_of(cut))
        folder = from_lhotse(recordings, supervisions, path, channels)
    except _FAULTS as error:
        raise CrossdiarError(
            f"{path}: not a lhotse manifest of recordings or of unmixed cuts, or a supervision is faulty ({error!r})"
        ) from None
    segments, folder.turns = folder.turns, {}
    adopt_segments(folder, segments, {as_id(each.id): each.duration for each in recordings})
    if labels and path.name == "recordings.jsonl.gz" and path.with_name("uem").exists():
        folder.regions = read_uem(path.with_name("uem"))
    else:
        folder.regions = {name: join_regions(its_regions) for name, its_regions in regions.items()}
    return folder


def _channels_of(item: Any) -> list[int]:
    return item.channel if isinstance(item.channel, list) else [item.channel]


def _load(kind: Any, path: Path) -> list[Any]:
    """lhotse's own reader names no line, and refuses the blank lines and the BOM that editors leave."""
    items, place = list[Any](), ""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            if not path.name.removesuffix(".gz").endswith(".jsonl"):
                return list(kind.from_dicts(json.load(file)))
            for number, line in enumerate(file, 1):
                place = f":{number}"
                items += kind.from_dicts([json.loads(line)]) if line.strip() else []
    except UnicodeDecodeError:
        raise CrossdiarError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except _FAULTS as error:
        cause = f"{type(error).__name__}: {error}"
        raise CrossdiarError(f"{path}{place}: not a lhotse manifest that can be read ({cause})") from None
    return items


def from_lhotse(
    recordings: Iterable[Any],
    supervisions: Iterable[Any],
    origin: Path,
    cut_channels: Mapping[str, set[int]] | None = None,
) -> DataFolder:
    """Supervisions become turns if they all name a speaker. All channels are mixed down, or those that cuts take."""
    by_name: dict[str, Any] = {}
    for recording in recordings:
        if (other := by_name.setdefault(as_id(recording.id), recording)) != recording:
            raise CrossdiarError(f"{origin}: {other.id!r} and {recording.id!r} would have the same id; rename one")
    audio = {name: _mixed_source(each, origin, (cut_channels or {}).get(each.id)) for name, each in by_name.items()}
    folder = DataFolder(origin, audio)
    segments: dict[str, list[Turn]] = defaultdict(list)
    channels: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    nameless = set()
    for each in supervisions:
        name, speaker = as_id(each.recording_id), as_id(composed(str(each.speaker)))
        if each.speaker is None:
            nameless.add(name)
        elif each.end > max(each.start, 0):
            segments[name].append(Turn(max(each.start, 0), each.end, speaker))
            channels[name][speaker].update(_channels_of(each))
    if incomplete := sorted(nameless & segments.keys()):
        log.warning("%s: some supervisions of %s name no speaker, so none is used", origin, some_of(incomplete))
    folder.turns = {name: sorted(turns) for name, turns in segments.items() if name not in nameless}
    folder.shared_speaker_ids = True
    for name in folder.turns.keys() & by_name.keys():
        if by_name[name].num_channels > 1 and all(len(used) == 1 for used in channels[name].values()):
            microphones = _microphones(by_name[name], origin)
            folder.microphones[name] = {speaker: microphones[min(used)] for speaker, used in channels[name].items()}
    return folder


def _microphones(recording: Any, origin: Path) -> dict[int, Microphone]:
    """Each channel's source and its place there, by lhotse's number for the channel."""
    return {
        channel: (_source(source, origin), place)
        for source in recording.sources
        for place, channel in enumerate(source.channels, 1)
    }


def _source(source: Any, origin: Path) -> AudioSource:
    return as_command(str(source.source)) if source.type == "command" else locate(Path(str(source.source)), origin)


def _mixed_source(recording: Any, origin: Path, channels: Collection[int] | None) -> AudioSource:
    for transform in recording.transforms or []:
        name = transform["name"] if isinstance(transform, dict) else type(transform).__name__
        if name != "Resample":
            raise CrossdiarError(f"{origin}: {recording.id} has the transform {name}; save its audio with lhotse first")
    used = [source for source in recording.sources if not channels or {*source.channels} & {*channels}]
    kinds = [source.type for source in used]
    if kinds != ["command"] and set(kinds) != {"file"}:
        raise CrossdiarError(f"{origin}: {recording.id} has sources of type {some_of(kinds)}; files are needed")
    sources = [_source(source, origin) for source in used]
    if not channels or all({*source.channels} <= {*channels} for source in used):
        return sources[0] if len(sources) == 1 else wav_command(sources)
    places = {tuple(place for place, own in enumerate(source.channels, 1) if own in channels) for source in used}
    if len(places) > 1:
        raise CrossdiarError(
            f"{origin}: the cuts of {recording.id} take other channels of each file; save their audio first"
        )
    return wav_command(sources, places.pop())


def write_manifests(folder: DataFolder, path: Path) -> None:
    """Write recordings.jsonl.gz and supervisions.jsonl.gz. Manifests cannot hold a UEM, so it goes beside them."""
    import lhotse

    from crossdiar.data.checks import checked

    folder = checked(folder)
    recordings = [_recording(name, source, folder.durations[name]) for name, source in folder.audio.items()]
    supervisions = [
        lhotse.SupervisionSegment(f"{name}-{index:06d}", name, start, round(end - start, 6), speaker=speaker)
        for name in folder.audio
        for index, (start, end, speaker) in enumerate(_supervised(folder, name))
    ]
    clear_output(path)
    if folder.regions:
        write_uem(claim(path, "uem"), folder.regions)
    with atomic_path(claim(path, "supervisions.jsonl.gz")) as scratch:
        lhotse.SupervisionSet.from_segments(supervisions).to_file(scratch)
    with atomic_path(claim(path, "recordings.jsonl.gz")) as scratch:
        lhotse.RecordingSet.from_recordings(recordings).to_file(scratch)


def _supervised(folder: DataFolder, name: str) -> list[Turn]:
    if not folder.turns and folder.speakers.get(name, name) != name:
        return [Turn(0, folder.durations[name], folder.speakers[name])]
    return [turn._replace(speaker=folder.speaker_id(name, turn.speaker)) for turn in folder.turns.get(name, [])]


def _recording(name: str, source: AudioSource, seconds: float) -> Any:
    """What lhotse might not read as we do, it reads through `crossdiar wav`."""
    import lhotse

    from crossdiar.data.audio import is_plain_mono, native_rate

    rate = native_rate(source)
    samples = round(seconds * rate)
    if isinstance(source, Path) and is_plain_mono(source, samples):
        entry = lhotse.AudioSource("file", [0], str(source))
    else:
        entry = lhotse.AudioSource("command", [0], str(wav_command([source])))
    return lhotse.Recording(name, [entry], rate, samples, samples / rate)
