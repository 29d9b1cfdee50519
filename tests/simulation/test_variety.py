"""Replay, and what else brings mixtures closer to life."""

from itertools import pairwise

import numpy as np
import pytest
import torch

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.simulation import variety
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.generated import generate_sound, write_generated
from crossdiar.simulation.packing import pack_sounds, pack_speech
from crossdiar.simulation.pauses import write_pauses
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.plans import NONE
from crossdiar.simulation.rendering import gather, mix, render
from crossdiar.simulation.turn_taking import measure_turn_taking
from toys import RATE, hum

CPU = torch.device("cpu")
# A holds the floor for eight seconds in ten, and B puts in a word while A talks.
LECTURE = [turn for at in range(0, 600, 10) for turn in (Turn(at, at + 8, "A"), Turn(at + 3, at + 3.5, "B"))]
DRY = "simulation={snrs: [], reverb_probability: 0}"


@pytest.fixture(scope="module")
def banks(toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("sounds")
    write_generated("noises", path / "audio", 2, RATE)
    pack_sounds(path / "audio", path / "bank", RATE, as_responses=False)
    return toy.banks | {"sounds": Bank(path / "bank")}


def plan(toy, banks, path, *settings, count=20):
    config = toy.config("simulation={method: replay, replay_seconds: 40}", *settings).simulation
    return plan_mixtures(path, "m", count, config, banks, measure_turn_taking([LECTURE]))


def test_replay_keeps_who_dominates_the_short_replies_and_the_silences(toy, banks, tmp_path):
    plans = plan(toy, banks, tmp_path)
    spoken = [np.bincount(turns["track"], turns["length"]) / RATE for turns in map(plans.placements, range(len(plans)))]
    quiet, loud = np.median(np.sort(spoken), axis=0)
    assert 1.4 < quiet < 2.6 and 24 < loud < 33
    achieved = measure_turn_taking(map(plans.turns, range(len(plans))))
    assert 0.04 < achieved.overlap_share < 0.08 and 0.2 < achieved.silence_share < 0.35


@pytest.mark.parametrize("speakers", [1, 3, 6])
@pytest.mark.parametrize("seconds", [5, 40])
def test_replay_has_any_number_of_speakers_and_none_overlaps_themselves(toy, banks, tmp_path, speakers, seconds):
    plans = plan(toy, banks, tmp_path, f"simulation={{num_speakers: [{speakers}], replay_seconds: {seconds}}}")
    for turns in map(plans.turns, range(len(plans))):
        names = {turn.speaker for turn in turns}
        assert len(names) == speakers
        for own in ([turn for turn in turns if turn.speaker == name] for name in names):
            assert all(before.end <= after.start for before, after in pairwise(own))


def test_an_interlude_sounds_only_in_its_pause_and_any_stretch_of_it_agrees(toy, banks, tmp_path):
    plans = plan(toy, banks, tmp_path, DRY, "simulation.variety={interlude: 1, turn_level_db: 6}", count=5)
    for index, (start, end) in enumerate(plans.mixtures["sound_span"]):
        samples, talking = render(plans, index, CPU), np.zeros(plans.mixtures["length"][index], bool)
        for turn in plans.placements(index):
            talking[turn["start"] : turn["start"] + turn["length"]] = True
        assert end - start >= 4 * RATE and not talking[start:end].any() and samples[start:end].std() > 0
        talking[start:end] = True
        assert not samples[~talking].any()
        first = max(end - RATE, 0)
        stretch = mix(gather(plans, [(index, first)], 2 * RATE), CPU)[0].numpy()
        np.testing.assert_allclose(stretch[: len(samples) - first], samples[first : first + 2 * RATE], atol=1e-6)


def test_speakers_share_a_room_and_each_mixture_has_its_own_channel(toy, banks, tmp_path):
    settings = "simulation.variety={same_room: 1, channels: [{}, {band: [1000, 3000]}]}"
    plans = plan(toy, banks, tmp_path, settings, "simulation.snrs=[]", count=12)
    rooms = plans.mixtures["room"]
    assert (rooms[:, 0] == rooms[:, 1]).all() and 0 < (rooms == NONE).mean() < 1
    spectra = np.abs(np.fft.rfft(mix(gather(plans, [(index, 0) for index in range(12)], 20 * RATE), CPU))) ** 2
    assert ((spectra[:, : 20 * 700].sum(1) / spectra.sum(1) < 0.01) == plans.mixtures["channel"]).all()
    assert len(set(plans.mixtures["channel"])) == 2


def test_similar_voices_are_neighbours_in_pitch(toy, tmp_path, monkeypatch):
    for name, hertz in {"a": 100, "b": 101, "c": 230, "d": 231}.items():
        write_audio(tmp_path / f"speech/{name}/{name}.wav", np.pad(hum(hertz, 3), RATE // 2), RATE)
    pack_speech(tmp_path / "speech", tmp_path / "bank", RATE)
    monkeypatch.setattr(variety, "NEIGHBOURS", 1)
    plans = plan(toy, {"speech": Bank(tmp_path / "bank")}, tmp_path / "plans", "simulation.variety.similar_voices=1")
    assert {tuple(sorted(pair)) for pair in plans.mixtures["speaker"].tolist()} == {(0, 1), (2, 3)}


def test_interludes_need_their_bank(toy, tmp_path):
    with pytest.raises(CrossdiarError, match="--sounds"):
        plan(toy, toy.banks, tmp_path, "simulation.variety.interlude=0.5")


@pytest.mark.parametrize("rate", [4000, 16000])
def test_generated_sounds_are_sound(rate):
    for seed in range(12):
        samples = generate_sound(np.random.default_rng(seed), rate)
        assert len(samples) == 20 * rate and np.abs(samples).max() == 1 and samples.std() > 0.005


def test_pauses_hold_the_room_and_none_of_the_voice(tmp_path):
    samples = np.concatenate([np.pad(hum(200, 1), RATE) for _ in range(3)])
    write_audio(tmp_path / "in/a.wav", samples + np.random.default_rng(0).normal(0, 1e-3, len(samples)), RATE)
    write_pauses(tmp_path / "in", tmp_path / "out", 5, RATE)
    (file,) = (tmp_path / "out").iterdir()
    noise = read_audio(file)[0]
    assert 4 < len(noise) / RATE < 6 and noise.std() > 0.15  # a trace of the voice would set the peak
