"""Verification trials: pairs of utterances, and whether each pair is one speaker."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import read_text, write_lines

MOST_BYTES = 2 << 30
_LABELS = {"target": True, "1": True, "nontarget": False, "non-target": False, "0": False}
_LAYOUT = "`enrol test`, and then target or nontarget (or 1 or 0) on every line or on none"


class Trials(NamedTuple):
    names: list[str]
    enrol: np.ndarray  # places in `names`
    test: np.ndarray
    targets: np.ndarray | None

    def lines(self, endings: Sequence[str]) -> Iterator[str]:
        names, pairs = self.names, zip(self.enrol.tolist(), self.test.tolist(), endings, strict=True)
        gap = "\t" if any(" " in name for name in names) else " "
        return (f"{names[enrol]}{gap}{names[test]}{gap}{ending}" for enrol, test, ending in pairs)


def read_trials(path: Path) -> Trials:
    """Also VoxCeleb's order, with the 1 or 0 first. Names may hold spaces where tabs part the columns."""
    if path.stat().st_size > MOST_BYTES:
        raise CrossdiarError(f"{path}: is over the limit of {MOST_BYTES >> 30} GB; split it")
    fields: list[str] = []
    width = 0
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (own := line.split()):
            continue
        if (
            len(own) > 2
            and "\t" in line
            and len(tabbed := [part.strip() for part in line.strip().split("\t")]) < len(own)
        ):
            own = tabbed if len(own) > 3 or not {own[0], own[2].lower()} & _LABELS.keys() else own
        if len(own) != (width := width or len(own)) or width not in (2, 3):
            raise CrossdiarError(f"{path}:{number}: found {line.strip()[:80]!r}, but a trial is {_LAYOUT}")
        fields += own
    if not fields:
        raise CrossdiarError(f"{path}: holds no trials")
    columns = [fields[column::width] for column in range(width)]
    targets = _take_labels(columns, path) if width == 3 else None
    places = {name: place for place, name in enumerate(dict.fromkeys(columns[0] + columns[1]))}
    enrol, test = (np.fromiter(map(places.__getitem__, column), np.int64, len(column)) for column in columns)
    return Trials(list(places), enrol, test, targets)


def _take_labels(columns: list[list[str]], path: Path) -> np.ndarray:
    for place in (2, 0):
        meanings = {word: _LABELS.get(word.lower()) for word in dict.fromkeys(columns[place])}
        if None not in meanings.values():
            return np.array([meanings[word] for word in columns.pop(place)], bool)
    column = max(columns[2], columns[0], key=lambda words: sum(word.lower() in _LABELS for word in words))
    number, word = next((number, word) for number, word in enumerate(column, 1) if word.lower() not in _LABELS)
    raise CrossdiarError(f"{path}: trial {number} has the label {word[:40]!r}, but a trial is {_LAYOUT}")


def write_trials(path: Path, trials: Trials) -> None:
    assert trials.targets is not None
    write_lines(path, trials.lines(["target" if target else "nontarget" for target in trials.targets.tolist()]))


def require_known(trials: Trials, known: Collection[str], path: Path | str, where: object) -> None:
    if missing := [name for name in trials.names if name not in known]:
        raise CrossdiarError(f"{path}: names {some_of(missing, 20)}, not found {where}")


def pair_up(
    names: Sequence[str], speakers: np.ndarray, sessions: np.ndarray, allowed: np.ndarray, most: int, seed: int = 0
) -> Trials:
    """The pairs from different sessions that the square table `allowed` marks. Past `most` they are a sample, of
    which up to half are targets.
    """
    speakers, sessions = (np.unique(each, return_inverse=True)[1] for each in (speakers, sessions))
    allowed = np.triu(allowed | allowed.T, 1) & (sessions[:, None] != sessions)
    same, rng = speakers[:, None] == speakers, np.random.default_rng(seed)
    targets, others = np.flatnonzero(allowed & same), np.flatnonzero(allowed & ~same)
    targets = rng.choice(targets, min(len(targets), most // 2), replace=False)
    others = rng.choice(others, min(len(others), most - len(targets)), replace=False)
    enrol, test = np.divmod(np.sort(np.concatenate([targets, others])), len(names))
    return Trials(list(names), enrol, test, same[enrol, test])
