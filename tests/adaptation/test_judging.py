"""Who is who among the target's voices, and when an adapted model is kept."""

from pathlib import Path

import numpy as np
import pytest

from crossdiar.adaptation.account import Account, Scores
from crossdiar.adaptation.check import Check
from crossdiar.adaptation.voices import people_of, stretch
from crossdiar.scoring.cosine import unit
from crossdiar.scoring.der import Errors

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
    ("wrong_seconds", "check", "kept"),
    [
        ([5, 5, 5], NO_STEADIER, True),
        ([5, 5, 40], STEADIER, True),  # one recording is miscounted
        ([5, 5, 40], NO_STEADIER, False),
        ([5, 20, 40], STEADIER, False),
        ([11], STEADIER, False),
    ],
)
def test_labels_decide_and_one_bad_recording_does_not_outvote_the_check(wrong_seconds, check, kept):
    old = {str(number): Errors(100, confusion=10) for number in range(len(wrong_seconds))}
    new = {str(number): Errors(100, confusion=seconds) for number, seconds in enumerate(wrong_seconds)}
    account = Account("", check=check, ders=[Scores.of("held out", old, new, decides=True)])
    account.judge(always_keep=False)
    assert account.adapted == kept
