"""Audacity's label files: a start, an end and a text on each line, which for us names the speaker."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import composed, parse_seconds
from crossdiar.data.sources import as_id

# Two times: with fractions or colons, or apart by a tab. TIMIT's transcripts start with two whole numbers and a space.
_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*((\d+[.,:])+\d+[ \t]|\d([\d.]*E[-+])?\d*\t)\s*\d[\d.,:]*(E[-+]\d+)?(\s|$)")
_TWO_TIMES = re.compile(rb"\d[.,:]\d+\W{1,3}\d+[.,:]\d")
_CLOCK_TIME = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]?\d(?:\.\d*)?)")
_NUMBERED = re.compile(r"(?i)(speaker|spk|channel|person|[a-z])?[ _-]?\d*|speaker[ _-]?[a-z]")
_HEADING = re.compile(r"(?i)\b(chapter|part|section|scene|track|intro|introduction|outro|conclusion|credits)\b")
_MOST_WORDS, _MOST_NAMES = 4, 40  # past these, the texts are what was said

log = logging.getLogger(__name__)


def labels_beside(audio: Path) -> Path | None:
    """The audio's name with .txt, unless that is some other text, such as a transcript."""
    if not (path := next(filter(Path.is_file, map(audio.with_suffix, (".txt", ".TXT"))), None)):
        return None
    with path.open("rb") as file:
        if _OPENING.match(opening := file.read(1000)):
            return path
    if _TWO_TIMES.search(opening.replace(b"\0", b"")):
        log.warning("warning: %s: not used as labels, which are UTF-8 lines of start, end and speaker, by tabs", path)
    return None


def read_audacity(path: Path) -> list[Turn]:
    """Points mark no speech, and a line that starts with a backslash has a label's frequencies."""
    turns = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if (fields := _fields_of(line)) and fields[0] != "\\" and (turn := _turn_in(fields)):
                turns.append(turn)
        except ValueError as error:
            raise CrossdiarError(f"{path}:{number}: {error}") from None
    names = {turn.speaker for turn in turns}
    if names and (names == {""} or len(names) > _MOST_NAMES or max(len(name.split()) for name in names) > _MOST_WORDS):
        log.warning("warning: %s: its labels are not speakers' names, and are not used", path)
        return []
    if _are_titles(sorted(turns)):
        log.warning(
            "warning: %s: its labels are not used: none recurs, so they look like chapter titles and not speakers' "
            "names. If they are speakers, give them in an RTTM",
            path,
        )
        return []
    if nameless := [turn for turn in turns if not turn.speaker]:
        raise CrossdiarError(f"{path}: the label at {nameless[0].start:g} s has no text; give it its speaker's name")
    return sorted(turn._replace(speaker=as_id(composed(turn.speaker))) for turn in turns)


def _fields_of(line: str) -> list[str]:
    """Where tabs part the columns, a space within a time such as `1 005,5` does not."""
    cells = [cell.strip() for cell in line.split("\t") if cell.strip()]
    return [*cells[:2], *" ".join(cells[2:]).split()] if len(cells) > 2 else line.split()


def _are_titles(labels: Sequence[Turn]) -> bool:
    """In a conversation somebody soon talks again. Chapters each come once, and tend to be long and back to back."""
    texts = [label.speaker for label in labels]
    if len(set(texts) - {""}) < len(texts) or all(map(_NUMBERED.fullmatch, texts)):
        return False
    back_to_back = all(abs(after.start - before.end) < 0.1 for before, after in pairwise(labels))
    are_phrases = any(" " in text for text in texts)
    return any(map(_HEADING.search, texts)) or len(texts) >= (3 if back_to_back or are_phrases else 6)


def _seconds(text: str, what: str) -> float:
    """Audacity has written its users' decimal commas, and never groups digits. People type [hh:]mm:ss."""
    if clock := _CLOCK_TIME.fullmatch(text := text.replace(",", ".")):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    return parse_seconds(text, what)


def _turn_in(fields: Sequence[str]) -> Turn | None:
    if len(fields) < 2:
        raise ValueError("an Audacity label is: start, end, speaker")
    start, end = _seconds(fields[0], "start"), _seconds(fields[1], "end")
    if end < start:
        raise ValueError(f"the label ends at {fields[1]}, before its start at {fields[0]}")
    return Turn(start, end, " ".join(fields[2:])) if end > start else None


def audacity_lines(turns: Sequence[Turn]) -> Iterator[str]:
    return (f"{start:.6f}\t{end:.6f}\t{speaker}" for start, end, speaker in turns)
