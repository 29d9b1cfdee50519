"""Give each word, or each cue that has no word times, to a speaker."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.result import Diarization, seconds_within
from crossdiar.core.turns import Cue, Word
from crossdiar.transcripts.cues import UNSPACED

WHISPER_WINDOW_SECONDS = 30  # it may give times up to the end of its last window, past the audio
LATE_SECONDS, MOST_LATE_SHARE = 2, 0.25  # of the text, which starts so long after the audio's end
CONTEXT_SECONDS = 2  # on each side of a word, which decide between speakers who both talk through it
_TIE = 1e-4

log = logging.getLogger(__name__)


def attribute(cues: Sequence[Cue], result: Diarization, name: object = "the transcript") -> list[Cue]:
    """The cues in their order, each with its speaker, and cut where the speaker changes."""
    _refuse_overrun(cues, result.seconds, name)
    if result and not cues:
        log.warning("warning: %s: has no words, though the audio has speech", name)
    if not (cues and result):
        return list(cues)
    spans = np.array([each[:2] for cue in cues for each in cue.words or [cue]], float)
    speakers = (result.speakers[column] for column in _speakers_of(spans, result).tolist())
    return [part for cue in cues for part in _cut(cue, list(islice(speakers, len(cue.words) or 1)))]


def _refuse_overrun(cues: Sequence[Cue], seconds: float, name: object) -> None:
    end = max((max(cue.end, cue.words[-1].end if cue.words else 0) for cue in cues), default=0)
    late = sum(len(cue.text) for cue in cues if cue.start > seconds + LATE_SECONDS)
    if end > seconds + WHISPER_WINDOW_SECONDS or late > MOST_LATE_SHARE * sum(len(cue.text) for cue in cues):
        raise CrossdiarError(
            f"{name}: runs to {end:.1f} s, far past the audio's end at {seconds:.1f} s; is it another recording's?"
        )


def _speakers_of(spans: np.ndarray, result: Diarization) -> np.ndarray:
    """Starts and ends, (spans, 2) -> the column of whoever talks most in each, or else nearest to it, (spans,)."""
    chosen, highest = np.zeros(len(spans), int), np.full(len(spans), -np.inf)
    around = spans + np.array([-CONTEXT_SECONDS, CONTEXT_SECONDS])
    for column, turns in enumerate(result.spans().values()):
        if not len(turns):
            continue
        inside, nearby = (seconds_within(turns, each) for each in (spans, around))
        following = np.searchsorted(turns[:, 1], spans[:, 0])
        after = np.append(turns[:, 0], np.inf)[following] - spans[:, 1]
        before = spans[:, 0] - np.append(-np.inf, turns[:, 1])[following]
        scores = inside - np.minimum(before, after).clip(min=0) + _TIE * nearby
        chosen[scores > highest], highest = column, np.maximum(highest, scores)
    return chosen


def _cut(cue: Cue, speakers: Sequence[str]) -> Iterator[Cue]:
    """`speakers` has one for each word. The parts are slices of the text, so that its spacing stays as it is."""
    if len(set(speakers)) == 1:
        yield cue._replace(speaker=speakers[0])
        return
    parts: list[tuple[str, int, list[Word]]] = []  # the speaker, the place in the text, and the words
    place = 0
    for word, speaker in zip(cue.words, speakers, strict=True):
        first = cue.text.index(word.text, place)
        is_attached = first == place and not UNSPACED.search(cue.text, first - 1, first + 1)  # Whisper parts 3.5 in two
        if not parts or (speaker != parts[-1][0] and not is_attached):
            parts.append((speaker, first, []))
        parts[-1][2].append(word)
        place = first + len(word.text)
    for (speaker, first, words), last in zip(parts, [*(part[1] for part in parts[1:]), None], strict=True):
        yield Cue(words[0].start, max(word.end for word in words), cue.text[first:last].strip(), tuple(words), speaker)
