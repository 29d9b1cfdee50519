"""The FSA decoder, run with the real k2 in the Python that .ci/setup_k2.sh makes."""

import functools
import itertools
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

from crossdiar.core.errors import CrossdiarError
from crossdiar.pipeline import fsa
from support import need, run


def draw_settings(rng, most):
    return *rng.integers(most + 1, size=2).tolist(), float(rng.choice([0, 0.3, 1, 4])), rng.uniform(0.2, 0.8)


def draw_posteriors(rng, frames, longest_run):
    levels = np.repeat(rng.normal(0, 3, (frames, 2)), rng.integers(1, longest_run + 1, frames), axis=0)[:frames]
    return 1 / (1 + np.exp(-levels - rng.normal(0, 1, levels.shape)))


def make_cases():
    rng = np.random.default_rng(0)
    cases = {f"short{n}": (draw_posteriors(rng, n % 12 + 1, 4), draw_settings(rng, 4)) for n in range(240)}
    cases |= {f"long{n}": (draw_posteriors(rng, 300, 20), draw_settings(rng, 9)) for n in range(30)}
    for threshold in (0, 0.3, 0.5, 1):
        for kind in (np.float16, np.float32, np.float64):
            near = np.nextafter(kind(threshold), np.array([0, 1], dtype=kind))
            values = np.array([0, 1, threshold, *near, *rng.random(5)], dtype=kind)
            cases[f"free{threshold}{kind.__name__}"] = rng.choice(values, (60, 3)), (0, 1, 0, threshold)
    cases["no frames"] = np.zeros((0, 2)), (3, 3, 1, 0.5)
    cases["no speakers"] = np.zeros((5, 0)), (3, 3, 1, 0.5)
    cases["certain"] = np.array([[1, 1, 1, 0, 1, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0]], dtype=float).T, (3, 3, 1, 0.5)
    # To bridge each gap or to widen it: the two differ by far less than float32 resolves in the running total.
    logits = np.tile([22.0, 22, 20, -20, 22], (2000, 1))
    logits[:, 3] += rng.choice([-1e-4, 1e-4], len(logits))
    cases["close calls"] = 1 / (1 + np.exp(-logits.reshape(-1, 1))), (1, 2, 0, 0.5)
    return cases


CASES = make_cases()


@pytest.fixture(scope="module")
def decoded(tmp_path_factory):
    python = os.environ.get("CROSSDIAR_K2_PYTHON")
    need(python, 'there is no Python with k2: eval "$(.ci/setup_k2.sh)"')
    source, target, settings = map(tmp_path_factory.mktemp("fsa").joinpath, ["in.npz", "out.npz", "settings.json"])
    np.savez(source, **{name: case[0] for name, case in CASES.items()})
    settings.write_text(json.dumps({name: case[1] for name, case in CASES.items()}))
    run(python, Path(__file__).with_name("fsa_driver.py"), source, target, settings)
    with np.load(target) as arrays:
        return dict(arrays)


def cases_of(kind):
    return [(name, *case) for name, case in CASES.items() if name.startswith(kind)]


def log_odds(posteriors, threshold):
    return np.log(posteriors / (1 - posteriors) * (1 - threshold) / threshold)


def allowed(path, least_speech, least_gap):
    runs = [(talks, len(list(frames))) for talks, frames in itertools.groupby(path)]
    return all(n >= least_speech for talks, n in runs if talks) and all(
        n >= least_gap for talks, n in runs[1:-1] if not talks
    )


def switches(paths):
    return np.diff(paths, prepend=False, append=False).sum(axis=-1)


@functools.cache
def every_path(frames, least_speech, least_gap):
    paths = itertools.product([False, True], repeat=frames)
    return np.array([path for path in paths if allowed(path, least_speech, least_gap)])


def best_score(odds, least_speech, least_gap, cost):
    """Try every start for every end of a stretch. `best[t]` is the best score of the first t frames."""
    totals, best = np.append(0, np.cumsum(odds)), np.zeros(len(odds) + 1)
    for end in range(1, len(best)):
        starts = np.arange(end - max(least_speech, 1) + 1)
        scores = best[np.maximum(starts - max(least_gap, 1), 0)] + totals[end] - totals[starts] - 2 * cost
        best[end] = scores.max(initial=best[end - 1])
    return best[-1]


def test_short_inputs_get_the_best_of_every_path(decoded):
    for name, posteriors, (least_speech, least_gap, cost, threshold) in cases_of("short"):
        paths = every_path(len(posteriors), least_speech, least_gap)
        scores = paths @ log_odds(posteriors, threshold) - cost * switches(paths)[:, None]
        np.testing.assert_array_equal(decoded[name], paths[scores.argmax(axis=0)].T, name, strict=True)


@pytest.mark.parametrize("kind", ["long", "close calls"])
def test_long_inputs_reach_the_best_score(decoded, kind):
    for name, posteriors, (least_speech, least_gap, cost, threshold) in cases_of(kind):
        for path, odds in zip(decoded[name].T, log_odds(posteriors, threshold).T, strict=True):
            assert allowed(path, least_speech, least_gap), name
            best = best_score(odds, least_speech, least_gap, cost)
            assert path @ odds - cost * switches(path) == pytest.approx(best, abs=1e-5), name


def test_no_constraints_and_no_cost_is_a_threshold(decoded):
    for name, posteriors, (*_, threshold) in cases_of("free"):
        np.testing.assert_array_equal(decoded[name], posteriors > threshold, name, strict=True)


def test_certain_frames_give_way_to_the_constraints(decoded):
    assert decoded["certain"][:, 0].tolist() == [True] * 7 + [False] * 9


def test_empty_inputs_keep_their_shape(decoded):
    for name, posteriors, _ in cases_of("no "):
        assert (decoded[name].shape, decoded[name].dtype) == (posteriors.shape, bool)


def test_batches_hold_each_piece_once_within_the_limit():
    pieces = [(0, 3), (10, 40), (50, 54), (60, 65), (70, 72)]
    assert list(fsa._batches(pieces, 10)) == [[(10, 40)], [(60, 65), (50, 54)], [(0, 3), (70, 72)]]


@pytest.mark.parametrize(("value", "cost", "message"), [(np.nan, 0, "NaN"), (0.5, -1, "0 or more, not -1")])
def test_bad_input_is_refused(monkeypatch, value, cost, message):
    monkeypatch.setattr(fsa, "require_k2", lambda: None)
    with pytest.raises(CrossdiarError, match=message):
        fsa.best_activity(np.full((4, 1), value), 1, 1, cost, 0.5)


def test_without_k2_the_error_says_where_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "k2", None)
    with pytest.raises(CrossdiarError, match=r"needs k2.*k2-fsa\.github\.io/k2/installation"):
        fsa.best_activity(np.zeros((4, 1)), 1, 1, 0, 0.5)
