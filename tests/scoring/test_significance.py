import json

import numpy as np
import pytest
from scipy.stats import bootstrap

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import write_rttm
from crossdiar.scoring.der import Errors
from crossdiar.scoring.significance import compare
from support import run


def run_of(speech, wrong):
    return {f"r{number}": Errors(*pair) for number, pair in enumerate(zip(speech, wrong, strict=True))}


def test_the_interval_is_scipys_paired_one():
    rng = np.random.default_rng(0)
    speech = rng.uniform(30, 300, 40)
    theirs = speech * rng.uniform(0.05, 0.5, 40)
    ours = theirs * rng.uniform(0.85, 1.02, 40)
    result = compare([run_of(speech, ours)], [run_of(speech, theirs)])
    expected = bootstrap(
        (speech, ours, theirs),
        lambda s, a, b: 100 * (a.sum() - b.sum()) / s.sum(),
        paired=True,
        method="percentile",
        rng=rng,
    )
    assert result.difference_interval == pytest.approx(list(expected.confidence_interval), abs=0.08)
    assert result.der == pytest.approx(100 * ours.sum() / speech.sum())
    assert result.sign == -1 and result.p < 0.01
    assert result.der_interval[1] > result.baseline_der  # only pairing can show so small a gain


def test_equal_systems_are_seldom_told_apart():
    rng, speech = np.random.default_rng(1), np.full(40, 100)
    signs = [compare(*([run_of(speech, rng.uniform(5, 30, 40))] for _ in range(2))).sign for _ in range(20)]
    assert np.count_nonzero(signs) <= 3
    same = [run_of(speech, rng.uniform(5, 30, 40))]
    assert (compare(same, same).sign, compare(same, same).p) == (0, 1)


def test_seeds_that_disagree_widen_the_interval():
    speech = np.full(20, 100)
    baseline, steady, shaky = (
        [run_of(speech, np.full(20, der)) for der in ders] for ders in ([10], [9, 9, 9], [5, 9, 13])
    )
    assert compare(steady, baseline).der == compare(shaky, baseline).der == pytest.approx(9)
    assert (compare(steady, baseline).sign, compare(shaky, baseline).sign) == (-1, 0)


def test_one_recording_is_refused():
    with pytest.raises(CrossdiarError, match="two or more"):
        compare([run_of([10], [1])], [run_of([10], [2])])


def test_score_compares_with_a_baseline(tmp_path):
    for name, end in ("ref", 10), ("ours", 9), ("theirs", 7):
        write_rttm(tmp_path / name, {f"r{number}": [Turn(0, end, "A")] for number in range(3)})
    files = "-r", tmp_path / "ref", "-s", tmp_path / "ours", "-b", tmp_path / "theirs"
    text = run("crossdiar", "score", *files).stdout
    assert "DER 10.00 against the baseline's 30.00: -20.00 points" in text
    assert "the system is better" in text and "With so few" in text
    assert json.loads(run("crossdiar", "score", *files, "--json").stdout)["comparison"]["change"] == pytest.approx(
        -200 / 3
    )
