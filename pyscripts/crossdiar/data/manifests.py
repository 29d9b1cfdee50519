"""lhotse manifests, in and out."""

import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from gzip import BadGzipFile
from pathlib import Path
from typing import Any

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import atomic_path
from crossdiar.core.turns import Turn
from crossdiar.data.folder import DataFolder, Microphone
from crossdiar.data.labels import adopt_segments
from crossdiar.data.outputs import claim, clear_output
from crossdiar.data.sources import AudioSource, as_id, parse_wav_entry
from crossdiar.data.uem import join_regions, read_uem, write_uem

_MANIFEST_NAME = re.compile(r"(?<![a-z])(recordings|cuts)([-_.].*)?\.(jsonl|jsonl\.gz|json\.gz)$")

log = logging.getLogger(__name__)


def find_manifest(path: Path) -> Path | None:
    """The recordings or cuts manifest that a path stands for, if any."""
    if path.is_file():
        return path if path.name.removesuffix(".gz").endswith((".json", ".jsonl")) else None
    found = sorted(file for file in path.iterdir() if _MANIFEST_NAME.search(file.name) and file.name[0] != ".")
    found = [file for file in found if "recordings" in file.name] or found
    if len(found) > 1:
        raise CrossdiarError(f"{path}: has several manifests; name one of {some_of(file.name for file in found)}")
    return found[0] if found else None


def read_manifests(path: Path) -> DataFolder:
    """Read cuts, or recordings with the supervisions of the same name."""
    import lhotse

    supervisions_path = path.with_name(path.name.replace("recordings", "supervisions"))
    regions = defaultdict(list)
    try:
        if "recordings" in path.name:
            recordings = _load(lhotse.RecordingSet, path)
            supervisions = _load(lhotse.SupervisionSet, supervisions_path) if supervisions_path.exists() else []
        else:
            cuts = _load(lhotse.CutSet, path)
            recordings = list({cut.recording.id: cut.recording for cut in cuts}.values())
            placed = (each.with_offset(cut.start) for cut in cuts for each in cut.supervisions)
            supervisions = list({each.id: each for each in placed}.values())
            for cut in cuts:
                regions[as_id(cut.recording.id)].append((cut.start, cut.end))
        folder = from_lhotse(recordings, supervisions, path)
    except (ValueError, TypeError, KeyError, AttributeError, AssertionError, EOFError, BadGzipFile) as error:
        raise CrossdiarError(f"{path}: not a lhotse manifest of recordings or of unmixed cuts ({error!r})") from None
    segments, folder.turns = folder.turns, {}
    adopt_segments(folder, segments, {as_id(each.id): each.duration for each in recordings})
    if path.name == "recordings.jsonl.gz" and path.with_name("uem").exists():
        folder.regions = read_uem(path.with_name("uem"))
    else:
        folder.regions = {name: join_regions(its_regions) for name, its_regions in regions.items()}
    return folder


def _load(kind: Any, path: Path) -> list[Any]:
    manifest = kind.from_file(path)
    return [] if manifest is None else list(manifest)  # None stands for an empty one


def from_lhotse(recordings: Iterable[Any], supervisions: Iterable[Any], origin: Path) -> DataFolder:
    """A recording's channels are mixed down, and its supervisions become turns if they all name a speaker."""
    by_name: dict[str, Any] = {}
    for recording in recordings:
        if (other := by_name.setdefault(as_id(recording.id), recording)) != recording:
            raise CrossdiarError(f"{origin}: {other.id!r} and {recording.id!r} would have the same id; rename one")
    folder = DataFolder(origin, {name: _mixed_source(each, origin) for name, each in by_name.items()})
    segments: dict[str, list[Turn]] = defaultdict(list)
    channels: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    nameless = set()
    for each in supervisions:
        name, speaker = as_id(each.recording_id), as_id(str(each.speaker))
        if each.speaker is None:
            nameless.add(name)
        elif each.end > max(each.start, 0):
            segments[name].append(Turn(max(each.start, 0), each.end, speaker))
            channels[name][speaker].update(each.channel if isinstance(each.channel, list) else [each.channel])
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
    """By lhotse's number for the channel."""
    return {
        channel: (_source(source, origin), place)
        for source in recording.sources
        for place, channel in enumerate(source.channels, 1)
    }


def _source(source: Any, origin: Path) -> AudioSource:
    return str(source.source) if source.type == "command" else parse_wav_entry(str(source.source), origin)


def _mixed_source(recording: Any, origin: Path) -> AudioSource:
    for transform in recording.transforms or []:
        name = transform["name"] if isinstance(transform, dict) else type(transform).__name__
        if name != "Resample":
            raise CrossdiarError(f"{origin}: {recording.id} has the transform {name}; save its audio with lhotse first")
    kinds = [source.type for source in recording.sources]
    if kinds != ["command"] and set(kinds) != {"file"}:
        raise CrossdiarError(f"{origin}: {recording.id} has sources of type {some_of(kinds)}; files are needed")
    sources = [_source(source, origin) for source in recording.sources]
    return sources[0] if len(sources) == 1 else wav_command(sources)


def wav_command(files: Sequence[AudioSource], channel: int | None = None) -> str:
    """A wav.scp command that mixes files down, or picks a channel (from 1)."""
    return shlex.join(["crossdiar", "wav", *(["--channel", str(channel)] if channel else []), *map(str, files)])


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

    if isinstance(source, str):
        entry = lhotse.AudioSource("command", [0], f"({source}) | crossdiar wav /dev/stdin")
    elif is_plain_mono(source):
        entry = lhotse.AudioSource("file", [0], str(source))
    else:
        entry = lhotse.AudioSource("command", [0], wav_command([source]))
    rate = native_rate(source)
    samples = round(seconds * rate)
    return lhotse.Recording(name, [entry], rate, samples, samples / rate)
