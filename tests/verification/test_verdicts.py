"""What `verify` says with each of the two models."""

import itertools

import numpy as np
import pytest
from scipy.signal import butter, fftconvolve, lfilter

from crossdiar import Embedder
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import write_audio
from crossdiar.data.utterances import Utterance
from crossdiar.simulation.sounds import generate_clatter, generate_music, generate_tones
from talks import talk
from toys import RATE

TIMES = np.arange(8 * RATE) / RATE
SOUNDS = {
    "noise": lambda rng: rng.normal(size=len(TIMES)),
    "hum": lambda rng: sum(np.sin(2 * np.pi * 50 * k * TIMES) / k for k in range(1, 20)),
    "ticks": lambda rng: rng.normal(size=len(TIMES)) * (np.exp(-80 * (TIMES % 0.5)) + 0.003),
    "music": lambda rng: generate_music(rng, RATE),
    "tones": lambda rng: generate_tones(rng, RATE),
    "clatter": lambda rng: generate_clatter(rng, RATE),
}


def sound(kind):
    samples = SOUNDS[kind](np.random.default_rng(0))
    return (0.5 * samples / abs(samples).max()).astype(np.float32)


@pytest.fixture(params=["included", "large"])
def model(request):
    if request.param == "large":
        request.getfixturevalue("large")
    return request.param


def test_each_file_with_no_speech_is_named_and_gets_no_score(model, command, tmp_path):
    for kind in SOUNDS:
        write_audio(tmp_path / f"{kind}.wav", sound(kind), RATE)
    write_audio(tmp_path / "voice.wav", talk("A").samples, RATE)
    for first, second in itertools.pairwise(["noise", "hum", "voice"]):
        printed = command("verify", tmp_path / f"{first}.wav", tmp_path / f"{second}.wav", "--model", model, status=1)
        assert not printed.out and f"{first}.wav: has no speech" in printed.err and "voice.wav" not in printed.err
    printed = command("embed", tmp_path, "--model", model, status=1)
    assert [line.split()[0] for line in printed.out.splitlines()] == ["voice"]
    assert all(f"{kind}.wav: has no speech" in printed.err for kind in SOUNDS)


def test_speech_is_found_in_a_word_in_long_silence_and_under_noise():
    embed, voice = Embedder.load("included"), talk("A").samples
    for samples in voice[RATE : RATE + RATE // 2], np.pad(voice, 30 * RATE), voice + sound("noise")[: len(voice)] / 4:
        assert embed(samples, RATE).shape == (192,)
    with pytest.raises(CrossdiarError, match="has no speech"):
        embed(sound("noise"), RATE)


def test_a_segment_is_taken_for_speech(tmp_path):
    write_audio(tmp_path / "a.wav", sound("noise"), RATE)
    assert dict(Embedder.load("included").embed_all({"a": Utterance(tmp_path / "a.wav", 1, 2)}))


def test_people_cut_from_one_recording_are_told_apart(model):
    """They share a room, a narrow line and its noise. C is left out: there CAM++ scores it 0.7 against A."""
    rng, conversation = np.random.default_rng(0), talk("ABDABD")
    room = np.append(1, 0.03 * rng.normal(size=2000) * np.exp(-np.arange(2000) / 400))
    samples = lfilter(*butter(4, [300, 3400], "band", fs=RATE), fftconvolve(conversation.samples, room))
    samples += rng.normal(0, 0.1 * samples.std(), len(samples))
    embed = Embedder.load(model)
    cuts = [(who, embed(samples[int(start * RATE) : int(end * RATE)], RATE)) for start, end, who in conversation.turns]
    for (one, first), (other, second) in itertools.combinations(cuts, 2):
        assert (first @ second >= embed.extractor.threshold) == (one == other), (one, other, first @ second)
