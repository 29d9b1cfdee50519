"""DER and its speaker mapping, against other people's programs."""

import re

import numpy as np
import pytest
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from pyannote.metrics.identification import IdentificationErrorRate
from scipy.optimize import linear_sum_assignment

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import write_rttm
from crossdiar.data.uem import write_uem
from crossdiar.scoring.der import Errors, diarization_errors
from crossdiar.scoring.matching import best_matching
from support import need_program, run

RULES = pytest.mark.parametrize(("collar", "ignore_overlaps"), [(0, False), (0.25, False), (0, True), (0.1, True)])


def trimmed_and_merged(turns, regions):
    """What dscore hands to md-eval."""
    trimmed = [Turn(max(start, a), min(end, b), speaker) for start, end, speaker in turns for a, b in regions]
    merged = []
    for turn in sorted((turn for turn in trimmed if turn.end > turn.start), key=lambda turn: (turn.speaker, turn)):
        if merged and merged[-1].speaker == turn.speaker and turn.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, turn.end))
        else:
            merged.append(turn)
    return merged


@RULES
def test_md_eval_agrees(random_set, collar, ignore_overlaps, tmp_path):
    need_program("sctk")
    reference, system, uem = random_set
    for name, turns in ("ref", reference), ("sys", system):
        write_rttm(tmp_path / name, {talk: trimmed_and_merged(turns[talk], uem[talk]) for talk in turns})
    write_uem(tmp_path / "uem", uem)
    options = ["-r", "ref", "-s", "sys", "-u", "uem", "-c", collar, *["-1"] * ignore_overlaps]
    printed = run("sctk", "md-eval", "-af", *options, cwd=tmp_path).stdout
    theirs = dict(map(reversed, re.findall(r"DIARIZATION ERROR = ([\d.]+) .*\((?:f=)?(\w+)\)", printed)))

    ours = diarization_errors(reference, system, uem, collar, ignore_overlaps)
    ours["ALL"] = sum(ours.values(), Errors())
    assert {name: errors.der for name, errors in ours.items()} == pytest.approx(
        {name: float(der) for name, der in theirs.items()}, abs=0.01
    )


@RULES
def test_pyannote_agrees(random_set, collar, ignore_overlaps):
    reference, system, uem = random_set
    for name, errors in diarization_errors(reference, system, uem, collar, ignore_overlaps).items():
        truth, found = Annotation(), Annotation()
        for annotation, turns in (truth, reference[name]), (found, system.get(name, [])):
            for index, (start, end, speaker) in enumerate(trimmed_and_merged(turns, uem[name])):
                annotation[Segment(start, end), index] = speaker
        # Left to itself, pyannote would map speakers after taking out collars and overlap. Its collar is both sides.
        found = found.rename_labels(DiarizationErrorRate().optimal_mapping(truth, found))
        metric = IdentificationErrorRate(collar=2 * collar, skip_overlap=ignore_overlaps)
        theirs = metric(truth, found, uem=Timeline([Segment(*region) for region in uem[name]]), detailed=True)
        assert list(vars(errors).values()) == pytest.approx(
            [theirs[key] for key in ("total", "missed detection", "false alarm", "confusion")], abs=1e-6
        )


def test_the_order_of_turns_does_not_break_ties_in_the_mapping():
    reference = {"x": [Turn(0, 10, "A")]}
    turns = [Turn(0, 4, "a"), Turn(5, 9, "b")]
    assert diarization_errors(reference, {"x": turns}, collar=1) == diarization_errors(
        reference, {"x": turns[::-1]}, collar=1
    )


def test_empty_sides():
    turns = {"x": [Turn(1, 3, "A")]}
    assert diarization_errors(turns, {}) == {"x": Errors(speech=2, miss=2)}
    assert diarization_errors({"x": []}, turns) == {"x": Errors(false_alarm=2)}
    assert diarization_errors({}, {}) == {}
    assert (Errors().der, Errors(false_alarm=2).der) == (0, 100)


@pytest.mark.parametrize("largest_weight", [2, 1000])
def test_the_matching_is_as_heavy_as_scipys(largest_weight):
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(1, 12, 2)
        table = rng.integers(1, largest_weight + 1, shape) * (rng.random(shape) < rng.random()) / 7
        rows, columns = np.nonzero(table)
        chosen = best_matching(rows, columns, table[rows, columns])
        assert len(set(rows[chosen])) == len(set(columns[chosen])) == chosen.sum()
        best = table[linear_sum_assignment(table, maximize=True)].sum()
        assert table[rows[chosen], columns[chosen]].sum() == pytest.approx(best)


def test_a_tangle_of_speakers_is_refused(monkeypatch):
    monkeypatch.setattr("crossdiar.scoring.matching.MAX_PAIRS_IN_LONG_SEARCHES", 1000)

    def match(speakers):
        rows, columns = np.indices((speakers, speakers)).reshape(2, -1)
        return best_matching(rows, columns, (rows + 1.0) * (columns + 1))

    assert match(60).sum() == 60
    with pytest.raises(CrossdiarError, match="too many speakers to map"):
        match(150)
