"""Who is who among the target's voices, and when an adapted model is kept."""

from pathlib import Path

import numpy as np
import pytest

from crossdiar.adaptation.check import Check
from crossdiar.adaptation.report import Report, Scores
from crossdiar.adaptation.speakers import people_of, stretch
from crossdiar.core.vectors import unit

STEADIER, NO_STEADIER = Check(10, 5, 8, 0, 9, 9), Check(10, 10, 8, 0, 9, 9)


def voices(cast, apart=1.0):
    """`cast` has the people of each excerpt. All share a channel, which draws their embeddings together."""
    rng = np.random.default_rng(0)
    channel, *people = rng.normal(size=(10, 64))
    return {
        (Path(f"{number}.wav"), column): unit(channel + apart * people[person] + rng.normal(size=(50, 64)))
        for number, own in enumerate(cast)
        for column, person in enumerate(own)
    }


@pytest.mark.parametrize("apart", [0.4, 2])
def test_people_are_known_again_in_other_excerpts_however_close_all_voices_lie(apart):
    cast = [(0, 1), (1, 0), (2, 0, 3), (4,)]
    found, truth = list(people_of(voices(cast, apart)).values()), [person for own in cast for person in own]
    assert len(set(zip(found, truth, strict=True))) == len(set(found)) == len(set(truth))


def test_the_stretch_is_that_between_speakers_who_meet():
    before = voices([(0, 1), (2, 3)])
    assert stretch(before, {who: 3 * own for who, own in before.items()}) == pytest.approx(3)
    alone = voices([(0,), (1,)])
    assert stretch(alone, {who: 3 * own for who, own in alone.items()}) == 1


@pytest.mark.parametrize(
    ("der", "minutes", "check", "kept"),
    [
        (9, 2, NO_STEADIER, True),
        (12, 2, STEADIER, True),
        (12, 2, NO_STEADIER, False),
        (12, 30, STEADIER, False),
        (20, 2, STEADIER, False),
    ],
)
def test_labels_decide_unless_a_few_show_a_small_loss_against_the_check(der, minutes, check, kept):
    report = Report("", check=check, ders=[Scores("held out", 10, der, True, minutes)])
    report.judge(always_keep=False)
    assert report.adapted == kept
