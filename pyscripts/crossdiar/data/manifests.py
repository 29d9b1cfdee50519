"""lhotse manifests, in and out."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from crossdiar.data.folder import DataFolder
from crossdiar.data.rttm import Turn
from crossdiar.data.sources import AudioSource, as_id, parse_wav_entry
from crossdiar.data.uem import read_uem, write_uem
from crossdiar.errors import CrossdiarError, some_of
from crossdiar.files import atomic_path

_MANIFEST_NAME = re.compile(r"(recordings|cuts).*\.jsonl?(\.gz)?$")


def find_manifest(path: Path) -> Path | None:
    """The recordings or cuts manifest that a path stands for, if any."""
    if path.is_file():
        return path if _MANIFEST_NAME.search(path.name) else None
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
            recordings = lhotse.RecordingSet.from_file(path)
            supervisions = lhotse.SupervisionSet.from_file(supervisions_path) if supervisions_path.exists() else []
        else:
            cuts = list(lhotse.CutSet.from_file(path))
            recordings = {cut.recording.id: cut.recording for cut in cuts}.values()
            supervisions = {each.id: each.with_offset(cut.start) for cut in cuts for each in cut.supervisions}.values()
            for cut in cuts:
                regions[as_id(cut.recording.id)].append((cut.start, cut.end))
        folder = from_lhotse(recordings, supervisions, path)
    except (ValueError, TypeError, KeyError, AttributeError, AssertionError, EOFError) as error:
        raise CrossdiarError(f"{path}: not a lhotse manifest of recordings or of unmixed cuts ({error!r})") from None
    uem = path.with_name("uem")
    folder.regions = read_uem(uem) if path.name == "recordings.jsonl.gz" and uem.exists() else dict(regions)
    return folder


def from_lhotse(recordings: Iterable[Any], supervisions: Iterable[Any], origin: Path) -> DataFolder:
    """A recording's channels are mixed down, and its supervisions that name a speaker become turns."""
    folder = DataFolder(origin, {as_id(each.id): _source(each, origin) for each in recordings})
    for each in supervisions:
        if each.speaker is not None and each.duration > 0:
            turn = Turn(max(each.start, 0), each.end, as_id(str(each.speaker)))
            folder.turns.setdefault(as_id(each.recording_id), []).append(turn)
    for turns in folder.turns.values():
        turns.sort()
    folder.shared_speaker_ids = True
    return folder


def _source(recording: Any, origin: Path) -> AudioSource:
    for transform in recording.transforms or []:
        name = transform["name"] if isinstance(transform, dict) else type(transform).__name__
        if name != "Resample":
            raise CrossdiarError(f"{origin}: {recording.id} has the transform {name}; save its audio with lhotse first")
    kinds = [source.type for source in recording.sources]
    if kinds == ["command"]:
        return str(recording.sources[0].source)
    if set(kinds) != {"file"}:
        raise CrossdiarError(f"{origin}: {recording.id} has sources of type {some_of(kinds)}; files are needed")
    files = [parse_wav_entry(str(source.source), origin) for source in recording.sources]
    return files[0] if len(files) == 1 else wav_command(files)


def wav_command(files: Sequence[AudioSource], channel: int | None = None) -> str:
    """A wav.scp command that mixes files down, or picks a channel (from 1)."""
    return shlex.join(["crossdiar", "wav", *(["--channel", str(channel)] if channel else []), *map(str, files)])


def write_manifests(folder: DataFolder, path: Path) -> None:
    """Write recordings.jsonl.gz and supervisions.jsonl.gz. Manifests cannot hold a UEM, so it goes beside them."""
    import lhotse

    recordings = [_recording(name, folder.audio[name]) for name in sorted(folder.audio)]
    supervisions = [
        lhotse.SupervisionSegment(
            f"{recording.id}-{index:06d}",
            recording.id,
            start,
            round(min(end, recording.duration) - start, 6),
            speaker=speaker if folder.shared_speaker_ids else f"{recording.id}-{speaker}",
        )
        for recording in recordings
        for index, (start, end, speaker) in enumerate(folder.turns.get(recording.id, []))
    ]
    if folder.regions:
        write_uem(path / "uem", folder.regions)
    with atomic_path(path / "supervisions.jsonl.gz") as scratch:
        lhotse.SupervisionSet.from_segments(supervisions).to_file(scratch)
    with atomic_path(path / "recordings.jsonl.gz") as scratch:
        lhotse.RecordingSet.from_recordings(recordings).to_file(scratch)


def _recording(name: str, source: AudioSource) -> Any:
    import lhotse
    import soundfile

    from crossdiar.data.audio import read_audio

    samples, rate = read_audio(source)
    try:
        as_it_is = isinstance(source, Path) and soundfile.info(source).channels == 1
    except soundfile.LibsndfileError:
        as_it_is = False
    if as_it_is:
        entry = lhotse.AudioSource("file", [0], str(source))
    else:
        command = wav_command([source]) if isinstance(source, Path) else f"{source} | crossdiar wav /dev/stdin"
        entry = lhotse.AudioSource("command", [0], command)
    return lhotse.Recording(name, [entry], rate, len(samples), len(samples) / rate)
