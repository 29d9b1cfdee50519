import numpy as np
import pytest

from crossdiar.core.activity import bridge, paint, runs
from crossdiar.data.speech_detection import detect_speech
from data.samples import RATE, SPEECH, talk


def assert_finds(spans, samples, rate=RATE):
    np.testing.assert_allclose(detect_speech(samples, rate) / rate, np.add(spans, [-0.04, 0.04]), atol=0.011)


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
@pytest.mark.parametrize("noise", [0, 0.001, 0.02])
def test_speech_is_found_with_a_margin(rate, noise):
    assert_finds(SPEECH, talk(rate=rate, noise=noise), rate)


@pytest.mark.parametrize(("gain", "offset"), [(0.01, 0), (1, 0.3)])
def test_level_and_dc_offset_do_not_matter(gain, offset):
    assert_finds(SPEECH, gain * talk() + offset)


def test_zeros_at_the_ends_do_not_turn_the_background_into_speech():
    assert_finds(np.add(SPEECH, 1), np.pad(talk(noise=0.01), RATE))


def test_one_utterance_between_zeros():
    assert_finds([(1, 2)], talk([(1, 2)], noise=0))


def test_short_pauses_are_bridged_and_clicks_dropped():
    assert_finds([(0.5, 2)], talk([(0.5, 1), (1.2, 2), (3, 3.05)]))


def test_margins_stay_inside_the_audio():
    stretches = detect_speech(talk([(0, 1), (3, 4)]), RATE)
    assert (stretches[0, 0], stretches[-1, 1]) == (0, 4 * RATE)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(RATE), np.zeros(0), talk([(0, 1)], seconds=0.02), talk([], noise=0.1), talk([(0, 4)]), talk() * 1e-4],
    ids=["zeros", "no samples", "20 ms", "hiss", "hum", "inaudible"],
)
def test_no_speech(samples):
    assert detect_speech(samples, RATE).shape == (0, 2)


def test_runs_bridges_and_painting():
    active = np.array([1, 1, 0, 1, 0, 0, 1], bool)
    stretches = runs(active)
    assert stretches.tolist() == [[0, 2], [3, 4], [6, 7]]
    assert bridge(stretches, 1).tolist() == [[0, 4], [6, 7]]
    starts, ends = (stretches + 0.4).T
    np.testing.assert_array_equal(paint(starts, ends, np.zeros(3, int), (7, 1))[:, 0], active)
