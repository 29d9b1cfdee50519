"""What adaptation makes of the target's audio before it trains."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import welch

from crossdiar.adaptation import excerpts
from crossdiar.adaptation.excerpts import Excerpt, cut_excerpts
from crossdiar.adaptation.labelling import worth_labelling
from crossdiar.adaptation.matching import pack_channel
from crossdiar.adaptation.training_data import TrainingData
from crossdiar.config import Config, DecodingConfig, FeatureConfig
from crossdiar.core.activity import Activity
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.shard import WHOLE
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.pipeline.binarization import binarize
from crossdiar.simulation.bank import Bank, Session, write_part
from crossdiar.simulation.rendering import mix
from crossdiar.simulation.responses import band_pass
from crossdiar.training.corpora import Chunk
from toys import RATE, untrained


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 700), max_size=8), st.lists(st.integers(0, 3000), max_size=5))
def test_stretches_keep_every_sample_and_end_at_each_edge(sizes, edges):
    samples = np.arange(sum(sizes), dtype=np.float32)
    stretches = list(excerpts._stretches(np.split(samples, np.cumsum(sizes)), edges, sample_rate=1))
    assert np.array_equal(np.concatenate(stretches), samples)
    assert {edge for edge in edges if 0 < edge <= len(samples)} <= set(np.cumsum([len(each) for each in stretches]))
    assert max(map(len, stretches)) <= 1.5 * excerpts.EXCERPT_SECONDS


def test_fifty_hours_are_sampled_in_bounded_memory_and_labels_come_first(tmp_path):
    write_audio(hour := tmp_path / "hour.wav", np.random.default_rng(0).normal(0, 0.1, 3600 * 1000), 1000)
    folder = DataFolder(tmp_path, {f"r{number}": hour for number in range(50)})
    folder.turns["r31"], folder.regions["r31"] = [Turn(1010, 1020, "A")], [(1000, 1100)]
    tracemalloc.start()
    kept = cut_excerpts(folder, tmp_path / "out", 1000, most_seconds=3600)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 14e6  # less than one of the hours
    assert 3600 <= sum(each.seconds for each in kept) < 4000 and len({each.recording for each in kept}) > 2
    assert {each.path for each in kept} == set((tmp_path / "out").iterdir())
    (labelled,) = (each for each in kept if each.labelled)
    assert labelled[1:4] == ("r31", 1000, 100) and labelled.own(folder.turns) == [Turn(10, 20, "A")]
    assert np.array_equal(read_audio(labelled.path)[0], read_audio(hour)[0][1000_000:1100_000])


def test_a_few_long_recordings_are_all_sampled(tmp_path):
    write_audio(long := tmp_path / "long.wav", np.zeros(5 * 3600 * 100), 100)
    kept = cut_excerpts(DataFolder(tmp_path, dict.fromkeys("abc", long)), tmp_path / "out", 100, most_seconds=3600)
    assert {each.recording for each in kept} == {"a", "b", "c"}


def test_labels_of_other_audio_are_refused(tmp_path):
    write_audio(tmp_path / "a.wav", np.zeros(5 * RATE), RATE)
    with pytest.raises(CrossdiarError, match="after the audio ends"):
        cut_excerpts(DataFolder(tmp_path, {"a": tmp_path / "a.wav"}, {"a": [Turn(9, 10, "A")]}), tmp_path, RATE, 60)


@pytest.fixture
def data(tmp_path):
    """Two speakers are tones of 500 and 1,000 Hz, and the background one of 2,000 Hz."""
    talking = np.zeros((400, 2), np.float32)
    talking[20:120, 0] = talking[110:200, 1] = talking[300:380, 0] = 1
    tones = np.sin(2 * np.pi * np.arange(40 * RATE)[:, None] / RATE * [500, 1000, 2000])
    samples = 0.3 * (tones[:, :2] * talking.repeat(RATE // 10, axis=0)).sum(1) + 0.01 * tones[:, 2]
    write_audio(tmp_path / "a.wav", samples, RATE)
    return TrainingData({tmp_path / "a.wav": Activity(talking, 10)}, {}, tmp_path / "work", FeatureConfig())


def powers(samples):
    return welch(np.asarray(samples, float), RATE, nperseg=160)[1][[10, 20, 40]]


def test_noise_has_no_speech_and_a_clip_has_one_speaker(data):
    for bank, tone in (data.sounds["noise"], lambda _: 2), (data.speech, lambda name: int(name[-1])):
        for offset, length, _, session in bank.clips.tolist():
            if bank.sessions[session].speed == 1:
                bank.read_into(samples := np.zeros(length, np.int16), offset)
                own = tone(bank.sessions[session].speaker)
                assert all(powers(samples)[own] > 1e4 * powers(samples)[other] for other in {0, 1} - {own})


def test_the_student_gets_more_noise_in_step_with_its_labels(data):
    config = Config(target_audio={"degrading": {"noise": 1, "snr": (0, 0), "reverb": 0}})
    corpus, chunk = data.audio("audio", data.labels, config, degraded=True), Chunk(0, 150, 100)
    mixed, (talking, _) = mix(corpus.inputs([chunk], 100), torch.device("cpu"))[0].numpy(), corpus.labels(chunk)
    frames = np.array([powers(frame) for frame in mixed[: 10 * RATE].reshape(100, -1)])
    assert np.array_equal(frames[:, 1] > frames[:, 1].max() / 4, talking[:, 1]) and talking[:, 1].sum() == 50
    assert np.median(frames[:, 2]) > frames[:, 1].max() / 2


def test_remixed_conversations_have_the_targets_speakers(data):
    (corpus,) = data.matched(Config(), untrained()[0], source=None)
    for index in range(8):
        talking, _ = corpus.labels(chunk := Chunk(index, 0, 80))
        mixed = mix(corpus.inputs([chunk], 80), torch.device("cpu"))[0].numpy()
        levels = np.abs(np.convolve(mixed, band_pass(300, 1300, RATE), "same"))[: 8 * RATE].reshape(80, -1).mean(1)
        assert np.mean((levels > levels.max() / 5) == talking.any(1)) > 0.85


def test_the_matched_channel_has_the_targets_band(tmp_path):
    white = np.random.default_rng(0).normal(0, 0.1, 5 * RATE)
    for name, clip in ("source", white), ("target", np.convolve(white, band_pass(800, 3000, RATE))):
        write_part(tmp_path / name, WHOLE, RATE, [(Session("", 1, ""), [clip])])
    channel = pack_channel(Bank(tmp_path / "source"), Bank(tmp_path / "target"), tmp_path / "channel")
    channel.read_into(taps := np.zeros(channel.samples, np.int16), 0)
    low, middle, other_middle, high = 20 * np.log10(np.abs(np.fft.rfft(taps, RATE))[[300, 1500, 2500, 3600]])
    assert abs(middle - other_middle) < 2 and max(low, high) < middle - 25


def test_the_ten_minutes_to_label_are_the_doubtful_ones_from_every_recording():
    sure = np.ones((6000, 1), np.float32)
    doubtful = np.concatenate([sure[:1200], 0.6 * sure[:600], sure[:4200]])
    results = {
        Excerpt(Path(name), name, 100, 600, labelled=name == "labelled"): binarize(
            Activity(own, 10), 600, DecodingConfig()
        )
        for name, own in {"sure": sure, "doubtful": doubtful, "labelled": doubtful}.items()
    }
    chosen = worth_labelling(results, results)
    assert sum(end - start for _, start, end in chosen) == 600 and ("doubtful", 220, 280) in chosen
    assert {stretch.recording for stretch in chosen} == {"sure", "doubtful"}
