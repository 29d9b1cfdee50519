"""Find each recording's transcript, and read it as cues."""

import json
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.turns import Cue, Word
from crossdiar.data.rttm import COMMENT_MARKS, parse_seconds
from crossdiar.data.sources import as_id, is_audio, walk_files
from crossdiar.transcripts.cues import cues_of_words
from crossdiar.transcripts.whisper import whisper_cues

ENDINGS = (".json", ".ctm", ".vtt", ".srt")  # of several for one recording, the first is taken: it may have word times
MOST_BYTES = 1 << 29
_CTM_LAYOUT = "a CTM's line is: recording channel start duration word [confidence]"
_CONFIDENCE = re.compile(r"(?i)<?NA>?|[-+.,\de]+")
_LANGUAGE = re.compile(r"\.[a-z]{2,3}(-\w{2,4})?")

Transcript = Path | str | Mapping[str, Any] | Iterable[Any]  # a file, or what a recogniser returns in Python


def read_transcript(transcript: Transcript, recording: str | None = None) -> list[Cue]:
    """`recording` picks one from a CTM that has several."""
    if isinstance(transcript, str | os.PathLike):
        return _pick(_read_file(Path(transcript)), recording, Path(transcript))
    try:
        return [cue for cue in whisper_cues(transcript) if cue.text]
    except ValueError as error:
        raise CrossdiarError(f"the transcript: {error}") from None


class Transcripts:
    """One file, or a folder of files that are named after their recordings."""

    def __init__(self, path: Path, recordings: Collection[str]) -> None:
        self.path, self._is_for_one = path, len(recordings) == 1
        if not (path.is_dir() or self._is_for_one or self._file.keys() - {""}):
            raise CrossdiarError(f"{path}: is one transcript, for {len(recordings)} recordings; name a folder of them")

    def of(self, recording: str) -> tuple[Path, list[Cue]]:
        if not self.path.is_dir():
            return self.path, _pick(self._file, recording, self.path, self._is_for_one)
        if not (files := self._files.get(unicodedata.normalize("NFC", recording))):
            raise CrossdiarError(f"{self.path}: has no transcript {recording}{', '.join(ENDINGS)}")
        best = [file for rank, file in files if rank == min(files)[0]]
        if len(best) > 1:
            raise CrossdiarError(f"{some_of(best)}: each could be its transcript; keep one")
        return best[0], read_transcript(best[0], recording)

    @cached_property
    def _file(self) -> dict[str, list[Cue]]:
        return _read_file(self.path)

    @cached_property
    def _files(self) -> dict[str, list[tuple[tuple[int, int], Path]]]:
        """Each id's candidates, with their ranks. whisper.cpp writes `call.wav.json`, and others `call.en.srt`."""
        files: dict[str, list[tuple[tuple[int, int], Path]]] = {}
        for file in walk_files(self.path):
            if (ending := file.suffix.lower()) in ENDINGS:
                stems = [stem := file.relative_to(self.path).with_suffix("")]
                stems += [stem.with_suffix("")] if is_audio(stem) or _LANGUAGE.fullmatch(stem.suffix) else []
                for name in {as_id(name) for each in stems for name in ("-".join(each.parts), each.name)}:
                    rank = ENDINGS.index(ending), int(name != as_id("-".join(stem.parts)))
                    files.setdefault(unicodedata.normalize("NFC", name), []).append((rank, file))
        return files


def _pick(cues: Mapping[str, list[Cue]], recording: str | None, path: Path, any_id: bool = True) -> list[Cue]:
    if len(cues) == 1 and any_id:
        return next(iter(cues.values()))
    if recording is None or recording not in cues:
        raise CrossdiarError(f"{path}: has words for {some_of(cues)}, and none for {recording or 'this recording'}")
    return cues[recording]


def _read_file(path: Path) -> dict[str, list[Cue]]:
    """By recording; only a CTM names them. The content tells the format."""
    try:
        if path.stat().st_size > MOST_BYTES or is_audio(path):
            raise ValueError(f"is audio, or has over {MOST_BYTES >> 20} MB, and so is no transcript")
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content), "surrogateescape")  # UTF-8, or UTF-16 as Windows saves it
        cues = _parse(text.replace("\r\n", "\n").replace("\r", "\n"), path.suffix.lower())
        for own in cues.values():
            own[:] = [cue for cue in own if cue.text.encode()]  # which refuses any bytes that were not UTF-8
        return cues
    except OSError as error:
        raise CrossdiarError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise CrossdiarError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise CrossdiarError(f"{path}: {error}") from None


def _parse(text: str, ending: str) -> dict[str, list[Cue]]:
    if not text.strip():
        if ending == ".json":
            raise ValueError("is empty")
        return {"": []}  # as Whisper writes for silence
    if ending == ".json" or re.match(r"\s*(\{|\[\s*[{\]])", text):
        return {"": whisper_cues(_json(text))}
    if ending != ".ctm" and (text.lstrip().startswith("WEBVTT") or "-->" in text):
        from crossdiar.transcripts.subtitles import subtitle_cues

        return {"": subtitle_cues(text)}
    if ending == ".ctm" or re.search(r"(?m)^\S+[ \t]+\S+[ \t]+\d+\.\d+[ \t]+\d+\.\d+[ \t]", text[:10000]):
        return _ctm_cues(text) or {"": []}
    raise ValueError("has no times: a transcript is a recogniser's JSON, an SRT, a WebVTT or a CTM file")


def _json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)  # whisper.cpp does not escape control characters
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip()
        if error.msg.startswith("Unterminated") or (len(rest) < len("false") and not rest.endswith(("}", "]"))):
            raise ValueError(f"is cut off: the JSON breaks off on line {error.lineno}") from None
        raise ValueError(f"line {error.lineno}: not JSON: {error.msg.lower()}") from None
    except RecursionError:
        raise ValueError("is nested too deeply to be a transcript") from None


def _ctm_cues(text: str) -> dict[str, list[Cue]]:
    words: dict[str, list[Word]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if (fields := line.split()) and not fields[0].startswith(COMMENT_MARKS):
            try:
                if not 5 <= len(fields) <= 8 or not all(map(_CONFIDENCE.fullmatch, fields[5:6])):
                    raise ValueError(f"{'is cut off, or ' * (len(fields) < 5)}has a field out of place; {_CTM_LAYOUT}")
                start, seconds = parse_seconds(fields[2], "start"), parse_seconds(fields[3], "duration")
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
            if fields[4] != "<eps>":  # Kaldi's silence
                words.setdefault(fields[0], []).append(Word(start, round(start + seconds, 6), fields[4]))
    # A CTM lists one channel after the other.
    return {name: cues_of_words(sorted(own, key=lambda word: word.start)) for name, own in words.items()}
