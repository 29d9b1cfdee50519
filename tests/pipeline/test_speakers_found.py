"""Who is found and who is not, by each model that the default can turn out to be."""

import json

import kaldiio
import numpy as np
import pytest

from crossdiar import Diarizer
from crossdiar.cli.main import main
from crossdiar.config import FeatureConfig
from crossdiar.data.audio import write_audio
from crossdiar.data.fbank import Fbank
from crossdiar.pipeline.babble import without_babble
from crossdiar.pipeline.segmentation import Segmentation
from crossdiar.pipeline.windows import Block, Windows
from crossdiar.scoring.der import diarization_errors
from talks import talk
from toys import RATE
from voices import speak

PAIRS = {
    "large": ("large", "large"),
    "no CAM++": ("large", "included"),
    "no segmentation-3.0": ("included", "large"),
    "included": ("included", "included"),
}


@pytest.fixture(params=PAIRS)
def diarize(request):
    model, embedding = PAIRS[request.param]
    if "large" in (model, embedding):
        request.getfixturevalue("large")
    return lambda samples, **options: Diarizer.load(model, embedding=embedding)(samples, sample_rate=RATE, **options)


def test_one_reader_is_one_speaker(diarize):
    assert diarize(talk("AAAAAA").samples).speakers == ["speaker1"]


def test_two_who_take_turns_never_overlap_and_gain_no_talk_time(diarize):
    samples, turns = (conversation := talk("ABABBAAB")).samples, conversation.turns
    result = diarize(samples)
    assert len(result.speakers) == 2 and result == result.exclusive()
    errors = diarization_errors({"a": turns}, {"a": result}, collar=0.25)["a"]
    assert errors.confusion == 0 and errors.der < 5


def test_a_short_yes_between_anothers_turns_is_found(diarize):
    opening, monologue = talk("ABAB").samples, talk("AA", seed=1)  # else it would say the very same words
    (yes,) = speak([("B", "yes")], RATE)
    samples, at = monologue.samples.copy(), monologue.turns[0].end + 0.3
    samples[round(at * RATE) :][: len(yes[: int(0.4 * RATE)])] += yes[: int(0.4 * RATE)]
    middle = len(opening) / RATE + at + 0.2
    assert [who for start, end, who in diarize(np.append(opening, samples)) if start < middle < end] == ["speaker2"]


def test_the_murmur_of_a_crowd_is_hardly_speech(diarize):
    rng = np.random.default_rng(0)
    voices = [talk(letter * 6).samples for letter in "ABCD"]
    crowd = sum(np.roll(voices[number % 4], rng.integers(20 * RATE))[: 20 * RATE] for number in range(24)) / 8
    assert sum(end - start for start, end, _ in diarize(crowd)) < 0.1 * len(crowd) / RATE


@pytest.mark.parametrize(("clear_share", "kept"), [(0.05, False), (0.3, True)])
def test_talk_in_a_loud_crowd_is_kept_if_one_speaker_is_often_clear(clear_share, kept):
    """The level moves by 11 dB, as that of a busy room does, and there is never a pause."""
    rng, activity = np.random.default_rng(0), np.full((1, 300, 3), 0.4, np.float32)
    activity[0, : round(300 * clear_share)] = 1, 0, 0
    samples = rng.normal(size=30 * RATE) * np.tile([0.1, 0.1 * 10 ** (-10 / 20)], 15).repeat(RATE)
    block = Block(samples.astype(np.float32), RATE, windows := Windows.whole(300, 10))
    fbank = Fbank(FeatureConfig(sample_rate=RATE))
    assert without_babble(Segmentation(windows, activity), block, fbank).activity.any() == kept


def test_a_ticking_clock_is_no_speaker(diarize):
    rng, times = np.random.default_rng(0), np.arange(30 * RATE) / RATE
    assert diarize(rng.normal(size=len(times)) * (0.3 * np.exp(-150 * (times % 0.5)) + 1e-3)) == []


def test_min_speakers_is_a_floor(diarize):
    assert [len(diarize(talk("ABABBAAB").samples, min_speakers=count).speakers) for count in (1, 3)] == [2, 3]


@pytest.mark.parametrize("seconds", [0, 0.001, 0.02, 0.3, 10.2])
def test_silence_of_any_length_has_no_turns(diarize, seconds):
    result = diarize(np.zeros(round(seconds * RATE)))
    assert result == [] and result.seconds == seconds and result.posteriors.shape == (np.ceil(10 * seconds), 0)


def test_large_is_the_default_names_itself_and_keeps_rows_of_100_ms(large, tmp_path):
    write_audio(tmp_path / "a.wav", samples := talk("ABAB").samples, RATE)
    outputs = ["-o", str(tmp_path / "a.json"), "--posteriors", str(tmp_path / "a.ark")]
    assert main(["diarize", str(tmp_path / "a.wav"), *outputs]) == 0
    (recording,) = json.loads((tmp_path / "a.json").read_text())["recordings"]
    assert recording["model"] == {"segmentation": "segmentation-3.0", "embedding": "CAM++"}
    assert kaldiio.load_scp(str(tmp_path / "a.scp"))["a"].shape == (np.ceil(10 * len(samples) / RATE), 2)
