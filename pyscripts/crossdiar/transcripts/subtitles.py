"""SRT and WebVTT, in and out. A ValueError is worded for the user."""

import io
import re
from collections.abc import Iterable

import webvtt

from crossdiar.core.turns import Cue
from crossdiar.transcripts.cues import make_cue
from crossdiar.transcripts.writing import with_speaker

# Players pass over these, or show them as text. Here they mean that words are lost.
_LAST_CUE_BEGUN = re.compile(r"\n\n\d+\s*\Z|\n\n(\d+[ \t]*\n)?\d+:[\d:,. >-]*\n?\Z")
_TIMES = re.compile(r"\d+:\d\d[:,.][\d:,.]+[^\w\n]+\d+:\d\d[:,.][\d:,.]+\s*$")
_LINE_OF_SPACES = re.compile(r"(?m)(-->[^>\n]*\n[ \t]+$)|^[ \t]+$")  # it ends a cue, but YouTube's start with one
_OVERRIDE = re.compile(r"\{\\[^{}]*\}")  # SubStation's styling, which editors leave in an SRT
# SRT has no escapes. An invisible word joiner after these keeps a player from taking them for markup.
_MARKUP = re.compile(r"<(?=[^<]*>)|\{(?=\\|\w:)|\\(?=[Nnh])|--(?=>)|&(?=#?\w+;)")


def subtitle_cues(text: str) -> list[Cue]:
    is_vtt = (text := text.lstrip()).startswith("WEBVTT")
    text = _LINE_OF_SPACES.sub(lambda match: match[1] or "", text)
    if _LAST_CUE_BEGUN.search(text):
        raise ValueError("is cut off: its last cue has no text")
    if not is_vtt:  # the parser wants the first cue's number, which players do not
        text = _OVERRIDE.sub("", text if text.partition("\n")[0].strip().isdecimal() else f"1\n{text}")
    try:
        parsed = webvtt.from_buffer(io.StringIO(text), "vtt" if is_vtt else "srt")
    except webvtt.errors.MalformedFileError:
        raise ValueError("line 1: expected WEBVTT, or a cue's number and then its times") from None
    for issue in parsed.parse_issues:
        if not issue.message.startswith("Cue without text") and issue.lines[0].strip() not in ("STYLE", "REGION"):
            raise ValueError(f"line {issue.line}: not a cue with its times: {' '.join(issue.lines)[:60]!r}")
    for caption in parsed.captions:
        if times := next(filter(_TIMES.match, caption.text.splitlines()), None):
            raise ValueError(f"the times {times[:40]!r} do not start a cue, which is a number and then START --> END")
        if caption.end_time < caption.start_time:
            raise ValueError(f"the cue at {caption.start} ends at {caption.end}, before its start")
    return [
        make_cue(each.start_in_milliseconds / 1000, each.end_in_milliseconds / 1000, each.text)
        for each in parsed.captions
    ]


def as_srt(cues: Iterable[Cue]) -> str:
    def text(cue: Cue) -> str:
        return webvtt.escape(_MARKUP.sub("\\g<0>\u2060", with_speaker(cue)))

    return _written([_caption(cue, text(cue)) for cue in cues], "srt")


def as_vtt(cues: Iterable[Cue]) -> str:
    """Players do not show a voice tag, so a cue with no words has the name as its text too."""

    def text(cue: Cue) -> str:
        voice = f"<v {webvtt.escape(cue.speaker)}>" if cue.speaker else ""
        return voice + webvtt.escape(cue.text or cue.speaker or "")

    return _written([_caption(cue, text(cue)) for cue in cues], "vtt")


def _caption(cue: Cue, text: str) -> webvtt.Caption:
    """A cue must end after it starts, and recognisers give some words no length."""
    start = round(float(cue.start), 3)
    return webvtt.Caption(start, max(float(cue.end), start + 0.001), text)


def _written(captions: list[webvtt.Caption], kind: str) -> str:
    return webvtt.WebVTT(captions=captions).to_string(kind)
