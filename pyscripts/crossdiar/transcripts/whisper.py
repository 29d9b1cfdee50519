"""The JSON of Whisper, faster-whisper, WhisperX and whisper.cpp. A ValueError is worded for the user."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from crossdiar.core.turns import Cue
from crossdiar.data.rttm import MAX_SECONDS
from crossdiar.transcripts.cues import UNSPACED, RawWord, joined, make_cue


def whisper_cues(content: Any) -> list[Cue]:
    """`content` has `segments` or whisper.cpp's `transcription`, or is the segments: dictionaries or objects."""
    is_cpp = isinstance(content, Mapping) and "transcription" in content
    segments = content.get("transcription" if is_cpp else "segments") if isinstance(content, Mapping) else content
    if not isinstance(segments, Iterable) or isinstance(segments, str | Mapping):
        raise ValueError("has no times: expected a recogniser's `segments`, or whisper.cpp's `transcription`")
    cues = []
    for number, segment in enumerate(_whole_segments(segments) if is_cpp else segments, 1):
        try:
            cues.append(_cue(segment))
        except ValueError as error:
            raise ValueError(f"segment {number} {error}") from None
    return cues


def _cue(segment: Any) -> Cue:
    words = [(*_times(word), _text(word, "word", "text")) for word in _list(segment, "words")]
    start, end = _times(segment)
    if start is None or end is None:
        if not (times := [time for word in words for time in word[:2] if time is not None]):
            raise ValueError("has no times")
        start, end = min(times), max(times)
    has_text = _field(segment, "text") is not None or not words
    text = _text(segment, "text") if has_text else joined(word.strip() for *_, word in words)
    return make_cue(start, max(start, end), text, words)


def _field(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, dict) else getattr(item, name, None)


def _list(item: Any, name: str) -> list[Any]:
    if not isinstance(values := _field(item, name) or [], list):
        raise ValueError(f"has `{name}` that are not a list")
    return values


def _text(item: Any, *names: str) -> str:
    for name in names:
        if isinstance(text := _field(item, name), str):
            return text
    raise ValueError(f"lacks a `{names[0]}`")


def _times(item: Any) -> tuple[float | None, float | None]:
    if offsets := _field(item, "offsets"):  # whisper.cpp's, in milliseconds
        return _seconds(_field(offsets, "from"), 1000), _seconds(_field(offsets, "to"), 1000)
    return _seconds(_field(item, "start")), _seconds(_field(item, "end"))


def _seconds(value: Any, per_second: int = 1) -> float | None:
    try:
        if value is None or math.isnan(seconds := float(value) / per_second):
            return None
        if -1 <= seconds <= MAX_SECONDS:  # an aligner may start a word a little before the audio
            return max(seconds, 0.0)
    except TypeError, ValueError, OverflowError:
        pass
    raise ValueError(f"has the time {str(value)[:40]!r}, which is not a number of seconds")


def _whole_segments(segments: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """whisper.cpp's segments in Whisper's form. With `--max-len` they may be parts of a word, which are joined."""
    whole: list[tuple[RawWord, list[RawWord]]] = []
    for segment in segments:
        part = (*_times(segment), _text(segment, "text"))
        tokens = [(*_times(token), _text(token, "text")) for token in _list(segment, "tokens")]
        tokens = [token for token in tokens if not token[2].startswith(("[_", "<|"))]  # such as [_BEG_] and [_TT_50]
        if whole and part[0] == whole[-1][0][1] and _continues(part[2]) and not UNSPACED.match(whole[-1][0][2][-1:]):
            before, earlier = whole.pop()
            part, tokens = (before[0], part[1], before[2] + part[2]), earlier + tokens
        whole.append((part, tokens))
    for (start, end, text), tokens in whole:
        words = [{"start": first, "end": last, "word": word} for first, last, word in _words_of(tokens)]
        yield {"start": start, "end": end, "text": _decoded(text), "words": words}


def _words_of(tokens: Iterable[RawWord]) -> list[RawWord]:
    """A token may be part of a word, or even some of the bytes of a letter."""
    letters: list[RawWord] = []
    for token in tokens:
        _add(letters, token, bool(letters) and _decoded(letters[-1][2]).endswith("\ufffd") and token[2][:1] != " ")
    words: list[RawWord] = []
    for first, last, text in letters:
        _add(words, (first, last, text := _decoded(text)), bool(words) and _continues(text))
    return words


def _add(parts: list[RawWord], part: RawWord, to_last: bool) -> None:
    if to_last:
        first, last, text = parts.pop()
        part = (part[0] if first is None else first, part[1] or last, text + part[2])
    parts.append(part)


def _continues(text: str) -> bool:
    return not (text[:1].isspace() or (UNSPACED.match(text) and text[0].isalpha()))


def _decoded(text: str) -> str:
    """Bytes that were not UTF-8 on their own were kept as surrogates."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
