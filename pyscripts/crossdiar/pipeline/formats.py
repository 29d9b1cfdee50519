"""Results in each format that is text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.result import Diarization
from crossdiar.core.turns import Cue, Turn, Word
from crossdiar.data.audacity import audacity_lines
from crossdiar.data.rttm import rttm_lines
from crossdiar.transcripts import writing

FORMATS = ("rttm", "json", "audacity", "txt", "csv", "srt", "vtt")
_one_line = json.JSONEncoder(ensure_ascii=False).encode


def format_of(path: Path | None, default: str = "rttm") -> str:
    ending = path.suffix[1:].lower() if path else ""
    return ending if ending in FORMATS else default


def formatted(results: Mapping[str, Diarization], kind: str) -> str:
    """Audacity's labels and subtitles hold one recording."""
    if kind == "rttm":
        return _lines(rttm_lines(results))
    if kind == "json":
        return _indented({"recordings": [_described(name, result) for name, result in results.items()]}) + "\n"
    if kind == "csv":
        return writing.as_csv(results)
    if kind == "txt":
        texts = {name: writing.as_text(writing.cues_of(result)) for name, result in results.items()}
        return "\n".join(f"== {name} ==\n\n" * (len(texts) > 1) + text for name, text in texts.items())
    if kind not in FORMATS:
        raise CrossdiarError(f"there is no format {kind!r}, only {', '.join(FORMATS)}")
    (result,) = results.values()
    if kind == "audacity":
        cues = writing.cues_of(result)
        return _lines(audacity_lines([Turn(cue.start, cue.end, writing.with_speaker(cue)) for cue in cues]))
    from crossdiar.transcripts import subtitles

    return (subtitles.as_srt if kind == "srt" else subtitles.as_vtt)(writing.cues_of(result))


def _lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _described(name: str, result: Diarization) -> dict[str, Any]:
    def turns(turns: Sequence[Turn]) -> list[dict[str, Any]]:
        return [
            _times(turn) | {"speaker": turn.speaker, "confidence": round(result.confidence(turn), 3)} for turn in turns
        ]

    described = {
        "id": name,
        "seconds": round(result.seconds, 3),
        "speakers": result.speakers,
        "enrolled": result.enrolled,
        "model": result.model,
        "statistics": {
            speaker: {key: round(value, 3) for key, value in own._asdict().items()}
            for speaker, own in result.statistics().items()
        },
        "turns": turns(result),
        "exclusive": turns(result.exclusive()),
        "embeddings": {speaker: own.astype(float).round(4).tolist() for speaker, own in result.embeddings.items()},
    }
    if result.cues is not None:
        described["cues"] = [_times(cue) | {"speaker": cue.speaker, "text": cue.text} for cue in result.cues]
        described["words"] = [
            _times(word) | {"speaker": cue.speaker, "text": word.text} for cue in result.cues for word in cue.words
        ]
    return described


def _times(span: Turn | Cue | Word) -> dict[str, Any]:
    return {"start": round(span.start, 3), "end": round(span.end, 3)}


def _indented(value: Any, indent: str = "") -> str:
    """JSON in which a turn, a word or an embedding takes one line."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if {dict, list}.isdisjoint(map(type, parts)):
        return _one_line(value)
    keys = [f"{_one_line(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    inner, (opening, closing) = f"{indent}  ", "{}" if isinstance(value, dict) else "[]"
    lines = ",\n".join(inner + key + _indented(part, inner) for key, part in zip(keys, parts, strict=True))
    return f"{opening}\n{lines}\n{indent}{closing}"
