import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.trials import Trials, pair_up, read_trials
from crossdiar.scoring.cosine import score_trials
from crossdiar.scoring.eer import ErrorCurve, resampled_eers

CLEAN = "a b target\na ç nontarget\nb ç nontarget\n"


@pytest.mark.parametrize("seed", range(20))
def test_eer_and_min_dcf_agree_with_scikit_learns_roc_whatever_the_order_of_ties(seed):
    rng = np.random.default_rng(seed)
    targets = np.arange(300) < rng.integers(5, 150)
    scores = (rng.normal(size=300) + rng.uniform(0, 3) * targets).round(seed % 3)
    false_alarms, hits, _ = roc_curve(targets, scores, drop_intermediate=False)
    along = np.arange(len(hits))
    place = brentq(lambda at: np.interp(at, along, 1 - hits - false_alarms), 0, along[-1])
    for order in np.arange(300), rng.permutation(300):
        curve = ErrorCurve.of(scores[order], targets[order])
        assert curve.eer == pytest.approx(100 * np.interp(place, along, false_alarms))
        assert curve.min_dcf(0.05) == pytest.approx((0.05 * (1 - hits) + 0.95 * false_alarms).min() / 0.05)


@pytest.mark.parametrize(("scores", "eer"), [([1, 1, 1, 1], 50), ([3, 2, 1, 0], 0), ([0, 1, 2, 3], 100)])
def test_eer_at_the_extremes(scores, eer):
    assert ErrorCurve.of(np.array(scores), np.array([True, True, False, False])).eer == eer


def test_normalised_scores_follow_their_definition():
    rng = np.random.default_rng(0)
    vectors, cohort = rng.normal(size=(400, 6)), rng.normal(size=(50, 6))
    trials = Trials(list(map(str, range(400))), *rng.integers(400, size=(2, 3000)), None)
    embeddings = dict(zip(trials.names, vectors, strict=True))
    plain, normalised = score_trials(trials, embeddings), score_trials(trials, embeddings, cohort, top=10)

    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    for trial in 0, 1, 2999:
        sides = vectors[trials.enrol[trial]], vectors[trials.test[trial]]
        tops = [sorted(cosine(side, other) for other in cohort)[-10:] for side in sides]
        assert plain[trial] == pytest.approx(cosine(*sides))
        assert normalised[trial] == pytest.approx(np.mean([(plain[trial] - np.mean(t)) / np.std(t) for t in tops]))


def test_intervals_are_paired_and_as_wide_as_the_speakers_differ():
    rng = np.random.default_rng(0)
    enrol, test = rng.integers(12, size=(2, 30_000))
    targets = enrol == test
    alike = rng.normal(size=len(enrol)) + 2 * targets
    uneven = alike + targets * rng.normal(0, 1, 12)[enrol]
    draws = resampled_eers({"alike": alike, "scaled": 2 * alike, "uneven": uneven}, targets, enrol, test)
    assert np.array_equal(draws["alike"], draws["scaled"])
    assert np.median(draws["alike"]) == pytest.approx(ErrorCurve.of(alike, targets).eer, abs=0.3)
    assert draws["uneven"].std() > 3 * draws["alike"].std()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "  \r\n\r\n"),
        CLEAN.replace(" ", "\t").rstrip(),
        CLEAN.replace("a ", "a\t"),
        CLEAN.replace("nontarget", "0").replace("target", "1"),
        CLEAN.replace("nontarget", "NonTarget"),
        "1 a b\n0 a ç\n0 b ç\n",
    ],
)
def test_trial_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "trials").write_bytes(text.encode())
    trials = read_trials(tmp_path / "trials")
    assert list(trials.lines(["target" if each else "nontarget" for each in trials.targets])) == CLEAN.splitlines()


def test_tabs_let_names_hold_spaces(tmp_path):
    (tmp_path / "trials").write_text("my a.wav\tb.wav\t1\n")
    assert list(read_trials(tmp_path / "trials").lines(["0.5"])) == ["my a.wav\tb.wav\t0.5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "holds no trials"),
        ("a b 1\na c\n", "trials:2"),
        ("a\n", "trials:1"),
        ("a b 1\na c yes\n", "2 has.*'yes'"),
    ],
)
def test_a_bad_trial_list_is_refused_with_its_place(tmp_path, text, cause):
    (tmp_path / "trials").write_text(text)
    with pytest.raises(CrossdiarError, match=cause):
        read_trials(tmp_path / "trials")


def test_made_trials_never_pair_a_session_with_itself():
    sessions = np.arange(60) // 3
    speakers, names, allowed = sessions // 4, list(map(str, range(60))), np.ones((60, 60), bool)
    for most, count in (10_000, 60 * 57 // 2), (100, 100):
        trials = pair_up(names, speakers, sessions, allowed, most)
        assert len({*zip(trials.enrol, trials.test, strict=True)}) == count
        assert (sessions[trials.enrol] != sessions[trials.test]).all()
        assert np.array_equal(trials.targets, speakers[trials.enrol] == speakers[trials.test])
    assert trials.targets.sum() == 50
