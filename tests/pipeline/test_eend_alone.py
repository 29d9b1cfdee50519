"""A model with no embedding, as the recipe trains it."""

import numpy as np
import pytest
import torch

from crossdiar.cli.main import main
from crossdiar.config import ModelConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import write_audio
from crossdiar.data.rttm import read_rttm
from crossdiar.models.choice import open_model
from crossdiar.models.folder import read_config
from crossdiar.models.storage import save_model
from crossdiar.pipeline import tracing
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.tracing import posteriors
from crossdiar.pipeline.tuning import tune
from toys import RATE, hum, untrained


@pytest.fixture
def model(tmp_path):
    """It hears both its speakers all the time."""
    network, saved = untrained()
    network.head.bias.data.fill_(20)
    save_model(tmp_path / "model", network, saved)
    return tmp_path / "model"


class FickleNetwork(torch.nn.Module):
    """Reads who talks from the first bins, and swaps its outputs on every call."""

    config, device, frame_rate = ModelConfig(), "cpu", 10

    def __init__(self):
        super().__init__()
        self.longest = self.calls = 0

    def forward(self, features):
        self.longest, self.calls = max(self.longest, features.shape[1]), self.calls + 1
        return (10 * features[:, ::10, :2] - 5).roll(self.calls, dims=2)


def test_a_speaker_keeps_their_label_over_windows_of_silence():
    talking = torch.zeros(4005, 2)
    talking[:100, 0] = talking[100:3500, 1] = talking[3600:, 0] = 1
    network = FickleNetwork()
    result = posteriors(network, talking.repeat_interleave(10, dim=0)[:-3], window_seconds=60)
    assert np.array_equal(result > 0.5, talking.flip(1) > 0.5)
    assert network.calls == 7 and network.longest <= 1.2 * 6000


@pytest.mark.parametrize("samples", [np.zeros(10 * RATE), hum(200, 0.02), np.zeros(0)], ids=["zeros", "20 ms", "empty"])
def test_no_turns_in_what_cannot_hold_speech(model, tmp_path, capsys, samples):
    write_audio(tmp_path / "a.wav", samples, RATE)
    assert main(["diarize", str(tmp_path / "a.wav"), "--model", str(model)]) == 0
    assert capsys.readouterr().out == ""


def test_speaker_counts_are_honoured_or_the_reason_is_given(toy, model, caplog):
    diarize, audio = Diarizer.load(model), toy.calls / "call00.wav"
    assert diarize(audio) == diarize(str(audio), num_speakers=2) == diarize(audio, max_speakers=4)
    assert [len(diarize(audio, num_speakers=count)) for count in (1, 2)] == [1, 2]
    with pytest.raises(CrossdiarError, match="at most 2 speakers"):
        diarize(audio, num_speakers=4)
    diarize.stages.segmenter.network.head.bias.data[1] = -20
    assert len(diarize(audio, num_speakers=2)) == 1
    assert "found only 1 of the 2 speakers" in caplog.text


def test_stored_features_give_the_rttm_that_audio_does(toy, tmp_path):
    save_model(tmp_path / "model", *untrained())
    assert main(["fbank", str(toy.calls), str(tmp_path / "fbank")]) == 0
    for source, out in (toy.calls, "a.rttm"), (tmp_path / "fbank", "b.rttm"):
        assert main(["diarize", str(source), "--model", str(tmp_path / "model"), "-o", str(tmp_path / out)]) == 0
    assert read_rttm(tmp_path / "a.rttm") == read_rttm(tmp_path / "b.rttm") != {}


def test_an_audio_file_is_never_the_output_nor_its_name_a_command(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "a.wav", hum(200, 1), RATE)
    before = (tmp_path / "a.wav").read_bytes()
    assert main(["diarize", "-o", "a.wav", "a.wav", "--model", str(model)]) == 1
    assert main(["diarize", "touch ran |", "--model", str(model)]) == 1
    assert (tmp_path / "a.wav").read_bytes() == before and not (tmp_path / "ran").exists()


def test_tuning_finds_the_threshold_that_separates(toy, model, tmp_path, monkeypatch):
    references = iter(sorted(read_rttm(toy.calls / "ref.rttm").items()))

    def timid(_network, features, _window):
        result = np.full((-(-len(features) // 10), 2), 0.25)
        for start, end, speaker in next(references)[1]:
            result[round(10 * start) : round(10 * end), "AB".index(speaker)] = 0.35
        return result

    monkeypatch.setattr(tracing, "posteriors", timid)
    tune(open_model(model), [toy.calls], toy.config(), tmp_path / "tuned")
    saved = read_config(tmp_path / "tuned")
    assert (saved.decoding.threshold, saved.provenance.tuned_on, saved.provenance.dev_der) == (0.3, "calls", 0)
    assert read_config(model).decoding.threshold == 0.5
