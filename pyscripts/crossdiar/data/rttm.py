"""RTTM files, which hold speaker turns."""

import logging
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import read_text, write_lines
from crossdiar.core.turns import Turn

log = logging.getLogger(__name__)

MAX_SECONDS = 1e7  # 115 days: a later time is in another unit, or counts from another origin
TIME_DIGITS = 6  # times that agree to the microsecond are the same time
COMMENT_MARKS = (";", "#")

_LAYOUT = "SPEAKER recording channel start duration <NA> <NA> speaker <NA> <NA>"
_BLANKS = ("<NA>", "NA")
_OTHER_RECORDS = {
    *("SPKR-INFO", "SEGMENT", "LEXEME", "NON-LEX", "NON-SPEECH", "NO_RT_METADATA"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
}


# For each recording and speaker: start, end, start, end... in no order. Far quicker to build than turns.
Tracks = dict[str, dict[str, list[float]]]


def read_rttm(*paths: Path) -> dict[str, list[Turn]]:
    """Each recording's turns, in time order. Turns that touch in the file touch exactly."""
    return {recording: turns_of(speakers) for recording, speakers in read_tracks(*paths).items()}


def read_tracks(*paths: Path) -> Tracks:
    """Each speaker's times. An end is the bare sum of start and duration, float noise included."""
    tracks: Tracks = {}
    for path in paths:
        _add_file(path, tracks)
    return tracks


def turns_of(speakers: Mapping[str, Sequence[float]]) -> list[Turn]:
    return sorted(
        Turn(round(start, TIME_DIGITS), round(end, TIME_DIGITS), speaker)
        for speaker, times in speakers.items()
        for start, end in zip(times[::2], times[1::2], strict=True)
    )


def tracks_of(turns: Mapping[str, Sequence[Turn]]) -> Tracks:
    tracks: Tracks = {}
    for recording, its_turns in turns.items():
        speakers = tracks[recording] = {}
        for start, end, speaker in its_turns:
            speakers.setdefault(speaker, []).extend((start, end))
    return tracks


def composed(name: str) -> str:
    """An accent may be part of its letter or follow it, as on macOS. Both spellings are one speaker or domain."""
    return unicodedata.normalize("NFC", name)


def parse_seconds(text: str, what: str) -> float:
    """A time or a length. Its ValueError is worded for the user."""
    try:
        seconds = float(text)
    except ValueError:
        fix = "write it with a decimal point and no commas" if "," in text else "ids cannot hold spaces"
        raise ValueError(f"the {what} {text[:40]!r} is not a number of seconds ({fix})") from None
    if not 0 <= seconds <= MAX_SECONDS:
        raise ValueError(f"the {what} is {text[:40]}, and must be from 0 to {MAX_SECONDS:,.0f} seconds")
    return seconds


def _add_file(path: Path, tracks: Tracks) -> None:
    times_of: dict[tuple[str, str, str], list[float]] = {}
    whole_confidences: dict[str, str] = {}
    empty_lines = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        # Nearly every line repeats one that has been checked, but for its times. This loop is most of scoring's cost.
        try:
            kind, recording, _, start_text, duration_text, ending = line.split(None, 5)
            start, duration = float(start_text), float(duration_text)
            if 0.0 <= start <= MAX_SECONDS and 1e-6 < duration <= MAX_SECONDS:
                times = times_of[kind, recording, ending]
                times.append(start)
                times.append(start + duration)
                continue
        except ValueError, KeyError:
            pass
        try:
            turn = _turn_in(line.split(), whole_confidences)
        except ValueError as error:
            raise CrossdiarError(f"{path}:{number}: {error}") from None
        if turn and round(turn.start, TIME_DIGITS) == round(turn.end, TIME_DIGITS):
            empty_lines.append(number)
        elif turn:
            times = times_of[kind, recording, ending] = tracks.setdefault(recording, {}).setdefault(turn.speaker, [])
            times += turn.start, turn.end
    if empty_lines:
        log.warning("warning: %s: dropped turns of length 0, on line %s", path, some_of(empty_lines))


def _turn_in(fields: Sequence[str], whole_confidences: dict[str, str]) -> Turn | None:
    """A line's turn, if it holds one, once it is sure that no column has shifted."""
    if not fields or fields[0].startswith(COMMENT_MARKS) or fields[0] in _OTHER_RECORDS:
        return None
    if fields[0] == "NOSCORE":
        raise ValueError("NOSCORE records are not supported; leave that time out of a UEM instead")
    if fields[0] != "SPEAKER":
        raise ValueError(f"not RTTM: the line starts with {fields[0][:40]!r}; a turn is: {_LAYOUT}")
    if not 8 <= len(fields) <= 10:
        raise ValueError(f"{len(fields)} fields, not 8 to 10 (ids cannot hold spaces); a turn is: {_LAYOUT}")
    start, duration = parse_seconds(fields[3], "start"), parse_seconds(fields[4], "duration")
    orthography, _, speaker, *optional = fields[5:]
    shifted = _is_number(orthography) or not all(field.upper() in _BLANKS or _is_number(field) for field in optional)
    if optional and optional[0].isdigit():  # 'Speaker 1' and 'Speaker 2' would pass for one speaker's confidences
        shifted |= whole_confidences.setdefault(speaker, optional[0]) != optional[0]
    if shifted or speaker.upper() == "<NA>":
        raise ValueError(f"a field is missing or out of place (ids cannot hold spaces); a turn is: {_LAYOUT}")
    return Turn(start, start + duration, composed(speaker))


@lru_cache
def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def rttm_line(recording: str, start: str, duration: str, speaker: str) -> str:
    """An enrolled person's name may hold spaces, which a field cannot."""
    return f"SPEAKER {recording} 1 {start} {duration} <NA> <NA> {speaker.replace(' ', '_')} <NA> <NA>"


def rttm_lines(turns: Mapping[str, Sequence[Turn]]) -> Iterator[str]:
    for recording in sorted(turns):
        for start, end, speaker in sorted(turns[recording]):
            duration = round(end, 3) - round(start, 3)
            if duration:
                yield rttm_line(recording, f"{start:.3f}", f"{duration:.3f}", speaker)


def write_rttm(path: Path, turns: Mapping[str, Sequence[Turn]]) -> None:
    write_lines(path, rttm_lines(turns))
