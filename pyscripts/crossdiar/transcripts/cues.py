"""Make cues from what recognisers give: text with timed words, or timed words alone."""

import re
from collections.abc import Iterable, Sequence

from crossdiar.core.turns import Cue, Word

LONGEST_PAUSE_SECONDS, LONGEST_CUE_SECONDS = 0.8, 7  # of a cue that is made of loose words
_LOOKAHEAD = 40  # letters of a text within which its next word is sought
# Thai, Lao, Tibetan, Myanmar, Khmer, Chinese and Japanese, with their punctuation.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f\U00020000-\U0003ffff]")

RawWord = tuple[float | None, float | None, str]  # an aligner leaves out the times of a word that it cannot place


def one_line(text: str) -> str:
    return joined(line.strip() for line in text.splitlines())


def joined(texts: Iterable[str]) -> str:
    """With spaces between them, unless both sides are in a script that has none."""
    parts: list[str] = []
    for text in filter(None, texts):
        is_spaced = parts and not (UNSPACED.match(parts[-1][-1]) and UNSPACED.match(text))
        parts.append(f" {text}" if is_spaced else text)
    return "".join(parts)


def make_cue(start: float, end: float, text: str, words: Sequence[RawWord] = ()) -> Cue:
    """The text is what counts. What the words lack of it, as after a correction, stays with the word before."""
    text, places, times, place = one_line(text), [], [], 0
    for first, last, word in words:
        if (word := word.strip()) and (found := text.find(word, place, place + len(word) + _LOOKAHEAD)) >= 0:
            places.append(found)
            times.append((first, last))
            place = found + len(word)
    if all(first is None for first, _ in times):
        return Cue(start, end, text)
    timed, now = [], next(first for first, _ in times if first is not None)
    for (first, last), left, right in zip(times, [0, *places[1:]], [*places[1:], None], strict=True):
        first = now if first is None else first
        timed.append(Word(first, now := max(first, last or 0), text[left:right].strip()))
    return Cue(start, end, text, tuple(timed))


def cues_of_words(words: Iterable[Word]) -> list[Cue]:
    groups: list[list[Word]] = []
    for word in words:
        if (
            not groups
            or word.start - groups[-1][-1].end > LONGEST_PAUSE_SECONDS
            or word.end - groups[-1][0].start > LONGEST_CUE_SECONDS
        ):
            groups.append([])
        groups[-1].append(word)
    return [
        Cue(own[0].start, max(word.end for word in own), joined(word.text for word in own), tuple(own))
        for own in groups
    ]
