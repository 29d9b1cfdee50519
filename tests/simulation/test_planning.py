from itertools import pairwise

import numpy as np
import pytest

from crossdiar.cli.main import main
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.shard import Shard
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import write_rttm
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.packing import pack_speech
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.plans import NONE, Plans
from crossdiar.simulation.turn_taking import TurnTaking, measure_turn_taking, read_turn_taking
from toys import RATE

GAPS = TurnTaking(np.array([0.3]), np.array([0.5, 0.7, 0.6]), np.array([0.2]), 2, 0.05, 0.2, [])


def plan(toy, path, *settings, count=200, statistics=None, banks=None):
    return plan_mixtures(path, "m", count, toy.config(*settings).simulation, banks or toy.banks, statistics)


def all_turns(plans):
    return [plans.turns(index) for index in range(len(plans))]


def own_turns(turns):
    return [[turn for turn in turns if turn.speaker == speaker] for speaker in {turn.speaker for turn in turns}]


@pytest.mark.parametrize(("speakers", "beta"), [(1, 2), (2, 2), (3, 5), (4, 9)])
def test_sm_follows_fujitas_recipe(toy, tmp_path, speakers, beta):
    defaults = "simulation={utterances: [10, 20], min_utterance_seconds: 1.5, mean_silence: null}"
    plans = plan(toy, tmp_path, defaults, f"simulation.num_speakers=[{speakers}]", count=1000)
    tracks = [own_turns(turns) for turns in all_turns(plans)]
    assert {len(mixture) for mixture in tracks} == {speakers}
    tracks = [track for mixture in tracks for track in mixture]
    assert {len(track) for track in tracks} == set(range(10, 21))
    assert min(end - start for track in tracks for start, end, _ in track) > 1.4999
    silences = np.array([after.start - before.end for track in tracks for before, after in pairwise(track)])
    assert silences.min() >= 0
    assert [silences.mean(), silences.std()] == pytest.approx([beta, beta], rel=0.08)
    assert (plans.mixtures["room"] != NONE).mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("speakers", [2, 3, 6])
def test_sc_draws_its_gaps_and_keeps_each_speakers_order(toy, tmp_path, speakers):
    plans = plan(toy, tmp_path, f"simulation.num_speakers=[{speakers}]", statistics=GAPS)
    achieved = measure_turn_taking(all_turns(plans))
    assert set(achieved.own_pauses.round(3)) == {0.3}
    assert set(achieved.change_pauses.round(3)) == {0.5, 0.6, 0.7}
    assert set(achieved.overlaps.round(3)) == {0.2}
    assert achieved.pause_share == pytest.approx(0.75, abs=0.04)
    for index in range(20):
        rows = np.sort(plans.placements(index), order="start")
        for track in range(speakers):
            offsets = rows["offset"][rows["track"] == track]
            assert len(offsets) == 5 and (np.diff(offsets) > 0).all()


def test_nobody_overlaps_themselves_however_long_the_overlaps(toy, tmp_path):
    greedy = TurnTaking(np.array([0.0]), np.array([]), np.array([0.5, 3, 6.9]), 2, 0.5, 0, [])
    for turns in all_turns(plan(toy, tmp_path, "simulation.num_speakers=[2, 3]", statistics=greedy)):
        assert turns[0].start >= 0
        assert all(after.start >= before.end for track in own_turns(turns) for before, after in pairwise(track))


def test_turn_taking_of_a_known_conversation():
    turns = [
        Turn(0, 2, "A"),
        Turn(3, 6, "A"),
        Turn(4, 4.5, "B"),
        Turn(5, 8, "B"),
        Turn(8.25, 9, "A"),
        Turn(19, 20, "B"),
    ]
    measured = measure_turn_taking([turns])
    assert [gaps.tolist() for gaps in (measured.own_pauses, measured.change_pauses, measured.overlaps)] == [
        [1],
        [0.25],
        [0.5, 1],
    ]
    assert (measured.overlap_share, measured.silence_share) == pytest.approx((1.5 / 8.75, 11.25 / 20))


def test_sc_refuses_an_rttm_with_no_change_of_speaker(tmp_path):
    write_rttm(tmp_path / "one.rttm", {"a": [Turn(0, 1, "A"), Turn(2, 3, "A")], "b": [Turn(0, 1, "B")]})
    with pytest.raises(CrossdiarError, match=r"one\.rttm: has no change of speaker"):
        read_turn_taking(tmp_path / "one.rttm")


def test_a_mixture_depends_on_the_seed_but_not_on_the_count_or_the_jobs(toy, tmp_path):
    for job in range(1, 9):  # more jobs than recordings
        pack_speech(toy.path / "speakers", tmp_path / "bank", RATE, shard=Shard(job, 8))
    first = all_turns(plan(toy, tmp_path / "a", count=10))
    assert all_turns(plan(toy, tmp_path / "b", count=20, banks={"speech": Bank(tmp_path / "bank")}))[:10] == first
    assert all_turns(plan(toy, tmp_path / "c", "simulation.seed=1", count=10)) != first


def test_planning_stops_at_the_hours_asked_for(toy, tmp_path):
    lengths = plan_mixtures(tmp_path, "m", 1000, toy.config().simulation, toy.banks, hours=0.1).mixtures["length"]
    assert lengths[:-1].sum() < 360 * RATE <= lengths.sum()


def test_a_speaker_never_meets_themselves_at_another_speed(toy, tmp_path):
    pack_speech(toy.path / "speakers", tmp_path / "bank", RATE, speeds=[0.9, 1, 1.1])
    bank = Bank(tmp_path / "bank")
    plans = plan(toy, tmp_path / "plans", banks={"speech": bank})
    session_at = {clip["offset"]: bank.sessions[clip["session"]] for clip in bank.clips}
    voices = [{session_at[offset][:2] for offset in plans.placements(index)["offset"]} for index in range(len(plans))]
    assert all(len(pair) == len({speaker for speaker, _ in pair}) == 2 for pair in voices)
    assert {speed for pair in voices for _, speed in pair} == {0.9, 1, 1.1}


def test_too_few_speakers_and_a_changed_bank_are_refused(toy, tmp_path):
    with pytest.raises(CrossdiarError, match="need 7 speakers, but only 6"):
        plan(toy, tmp_path, "simulation.num_speakers=[7]")
    pack_speech(toy.path / "speakers", tmp_path / "bank", RATE)
    plan(toy, tmp_path / "plans", banks={"speech": Bank(tmp_path / "bank")})
    pack_speech(toy.path / "speakers", tmp_path / "bank", RATE, speeds=[0.9])
    with pytest.raises(CrossdiarError, match="has changed since"):
        Plans(tmp_path / "plans")


def test_the_command_prints_asked_beside_achieved(toy, tmp_path, capsys):
    """With many utterances each, the ends count for little and SM achieves what its formula expects."""
    settings = ["--config", str(toy.yaml), "--set", "simulation.utterances=[400, 400]"]
    assert main(["simulate", str(tmp_path), "--speech", str(toy.path / "speech"), *settings]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split() == ["asked", "achieved"]
    for name in "overlap", "silence":
        asked, achieved = next(map(float, line.split()[-2:]) for line in lines if line.startswith(name))
        assert achieved == pytest.approx(asked, rel=0.15)
