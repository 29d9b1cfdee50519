"""Who is who among the target's speakers, and when an adapted model is kept."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from adapting import reference
from crossdiar.adaptation.check import Check, check
from crossdiar.adaptation.diarizing import CachedDiarizer
from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.adaptation.judging import Assessment, add_confusion, choose
from crossdiar.adaptation.remix import remix
from crossdiar.adaptation.report import read_report
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.speakers import distance_factor, people_of
from crossdiar.adaptation.target import Target
from crossdiar.adaptation.teacher import activity_of
from crossdiar.config import DecodingConfig
from crossdiar.core.activity import Activity
from crossdiar.core.turns import Turn
from crossdiar.core.vectors import unit
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.rttm import write_rttm
from crossdiar.models.choice import open_model
from crossdiar.pipeline.binarization import binarize
from crossdiar.scoring.der import Errors
from toys import RATE


def embeddings(cast, apart=1.0):
    """`cast` has the people of each excerpt. All share a channel, which draws their embeddings together."""
    rng = np.random.default_rng(0)
    channel, *people = rng.normal(size=(10, 64))
    return {
        (Path(f"{number}.wav"), column): unit(channel + apart * people[person] + rng.normal(size=(50, 64)))
        for number, own in enumerate(cast)
        for column, person in enumerate(own)
    }


@pytest.mark.parametrize("apart", [0.4, 2])
def test_people_are_known_again_in_other_excerpts_however_close_all_speakers_lie(apart):
    cast = [(0, 1), (1, 0), (2, 0, 3), (4,)]
    found, truth = list(people_of(embeddings(cast, apart)).values()), [person for own in cast for person in own]
    assert len(set(zip(found, truth, strict=True))) == len(set(found)) == len(set(truth))


def test_the_distance_grows_as_one_less_the_cosine_does():
    before, after = ({who: unit(own.mean(0))[None] for who, own in embeddings([(0, 1)], k).items()} for k in (0.5, 2))
    old, new = (1 - np.vdot(*own.values()) for own in (before, after))
    assert distance_factor(before, after) == pytest.approx(new / old, rel=1e-3)
    assert distance_factor(embeddings([(0,), (1,)]), embeddings([(0,), (1,)], 2)) == 1


def assessed(name, ders, drift=8):
    errors = {str(number): Errors(100, der) for number, der in enumerate(ders)}
    return Assessment(name, errors, check=Check(drift, 0, 9, 9))


@pytest.mark.parametrize(
    ("tuned", "new", "drift", "by_labels", "kept"),
    [
        ([12.8] * 4, [12] * 4, 8, True, "new"),
        ([12.8] * 4, [12] * 4, 8, False, "start"),  # too small a gain for a measure that only stands in for labels
        ([12.8] * 4, [13.47] * 4, 8, True, "start"),
        ([12.8] * 4, [2, 15, 15, 15], 8, True, "start"),  # lower, but only by one excerpt
        ([12.8] * 4, [5] * 4, 60, True, "start"),  # collapsed
        ([9] * 4, [10] * 4, 8, True, "tuned"),  # the gain was the tuning's
        ([20] * 4, [15] * 4, 8, True, "start"),
    ],
)
def test_a_model_is_kept_only_if_it_surely_beats_the_start_tuned_or_not(tuned, new, drift, by_labels, kept):
    starts = [assessed("start", [12.8] * 4), assessed("tuned", tuned)]
    assert choose(starts, [assessed("new", new, drift)], by_labels).name == kept


@pytest.mark.parametrize(("student", "kept"), [([7.5] * 4, "adapted"), ([6] * 4, "student")])
def test_a_student_must_surely_beat_the_adapted_model_too(student, kept):
    trained = [assessed("adapted", [8] * 4), assessed("student", student)]
    assert choose([assessed("start", [12] * 4)], trained, by_labels=False).name == kept


def test_a_smaller_embedding_is_charged_for_what_it_confuses_on_the_real_audio():
    remixed = {"a": Errors(300, miss=6), "b": Errors(100, miss=2)}
    add_confusion(remixed, {"a": Errors(100, miss=9, confusion=10), "b": Errors(50, false_alarm=9)})
    assert [each.der for each in remixed.values()] == [12, 2]


@pytest.mark.parametrize(("pause", "collapsed"), [(0.3, False), (2, True)])
def test_filling_the_pauses_is_a_collapse_only_if_they_are_more_than_the_edges_of_turns(pause, collapsed):
    turns = [Turn(10 * number, 10 * number + 10 - pause, "a") for number in range(20)]
    excerpt, talking = Excerpt(Path("a.wav"), "a", 0, 200, True), activity_of(turns, 200, 10)
    before, after = (binarize(Activity(own, 10), 200, DecodingConfig()) for own in (talking.values, np.ones((2000, 1))))
    assert check({excerpt: turns}, {excerpt: before}, {excerpt: after}).collapsed == collapsed


@pytest.mark.parametrize("dev", [None, "my calls", "dev"])
def test_what_is_held_out_is_neither_trained_nor_tuned_on(calls, tmp_path, dev):
    write_rttm(calls / "ref.rttm", reference())
    shutil.copytree(calls, tmp_path / "dev")
    target = Target(Request(calls, tmp_path / "out", dev=dev and tmp_path / dev))
    target.cut(tmp_path / "audio", RATE, 3600)
    assert not target.check_labels(CachedDiarizer(open_model("included"), "cpu"))
    target.split(hold_out=True)
    assert target.for_tuning and len(target.held_out) >= 2 and [*target.held_out_labels] == target.held_out
    assert not {*target.held_out} & {*target.for_training, *target.for_tuning}
    assert (target.for_training == target.excerpts) == (dev == "dev")


def test_a_remixed_conversation_has_its_speakers_where_its_turns_say(tmp_path):
    """The speakers are tones of 500 and 1,000 Hz."""
    turns = [Turn(3 * number, 3 * number + 2, "01"[number % 2]) for number in range(20)]
    activity = activity_of(turns, 60, 100)
    tones = np.sin(2 * np.pi * np.arange(60 * RATE)[:, None] / RATE * [500, 1000])
    noise = np.random.default_rng(0).normal(0, 0.01, 60 * RATE)
    write_audio(path := tmp_path / "a.wav", 0.3 * (tones * activity.values.repeat(RATE // 100, 0)).sum(1) + noise, RATE)
    ((conversation, new),) = remix([Excerpt(path, "a", 0, 60, False)], {path: activity}, tmp_path).items()
    frames = read_audio(conversation.path)[0][: int(conversation.seconds) * RATE].reshape(-1, RATE // 100)
    found, told = abs(np.fft.rfft(frames))[:, [5, 10]] > 6, activity_of(new, len(frames) / 100, 100).values > 0
    assert np.mean(found == told) > 0.99 and told.all(1).any() and 0.01 < frames[~told.any(1)].std() < 0.03


def test_the_report_of_the_first_release_can_be_read(tmp_path):
    check = {
        "unsteady_before": 9,
        "unsteady_after": 7,
        "drift": 8,
        "reversed": 0,
        "speakers_before": 4,
        "speakers_after": 4,
    }
    scores = {"on": "labelled audio", "before": 9, "after": 7, "decides": True, "minutes": 3}
    old = {
        "job": "",
        "passed": True,
        "adapted": True,
        "reason": "",
        "check": check,
        "ders": [scores],
        "to_label": [["a", 0, 60]],
    }
    (tmp_path / "adaptation.json").write_text(json.dumps(old))
    report = read_report(tmp_path)
    assert report.adapted and report.check.drift == 8 and report.to_label[0].recording == "a"
