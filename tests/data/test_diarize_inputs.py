"""What `crossdiar diarize` makes of odd audio. The model is untrained, so these are not tests of accuracy."""

import numpy as np
import pytest
import torch

from crossdiar.config import load_config
from crossdiar.data.rttm import read_rttm
from crossdiar.models.eend import BsacEend
from crossdiar.models.folder import PipelineConfig
from crossdiar.models.storage import save_model
from data.samples import RATE, crossdiar, save, talk


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """With its threshold this low it hears speech wherever it is asked, so silence has to be caught before it."""
    settings = ["model={channels: 4, width: 16, blocks: 1, feed_forward: 16}", "decoding.threshold=0.01"]
    config = load_config(settings=settings)
    torch.manual_seed(0)
    saved = PipelineConfig(**config.model_dump(include={"features", "model", "decoding", "adaptation"}))
    save_model(path := tmp_path_factory.mktemp("model"), BsacEend(config.model, config.features.num_bins), saved)
    return path


@pytest.fixture
def diarize(model, tmp_path):
    def run(*words, status=0):
        assert crossdiar("diarize", *words, "--model", model, "--device", "cpu", "-o", tmp_path / "out.rttm") == status
        return read_rttm(tmp_path / "out.rttm")

    return run


@pytest.mark.parametrize(
    "samples", [np.zeros(10 * RATE), talk([(0, 1)], seconds=0.02), np.zeros(0)], ids=["zeros", "20 ms", "no samples"]
)
def test_nothing_to_hear_gives_no_turns(tmp_path, diarize, samples):
    assert diarize(save(tmp_path / "a.wav", samples)) == {}


@pytest.mark.parametrize("seconds", [0.96, 1.0, 1.013, 1.051])
def test_no_turn_ends_after_its_audio(tmp_path, diarize, seconds):
    turns = diarize(save(tmp_path / "a.wav", talk([(0, 2)], seconds)))["a"]
    assert seconds - 0.1 < max(turn.end for turn in turns) <= seconds


def test_channel_picks_a_side(tmp_path, diarize):
    stereo = save(tmp_path / "a.wav", np.stack([talk([(0, 4)]), np.zeros(4 * RATE)], 1))
    assert diarize(stereo).keys() == diarize(stereo, "--channel", 1).keys() == {"a"}
    assert diarize(stereo, "--channel", 2) == {}


def test_one_unreadable_file_among_ten(tmp_path, diarize, capsys):
    files = [save(tmp_path / f"{index}.wav", talk(seconds=1)) for index in range(10)]
    files[3].write_text("not audio")
    assert sorted(diarize(*files, status=1)) == list("012456789")
    assert "3.wav: not audio" in capsys.readouterr().err


def test_files_of_one_name_get_distinct_ids(tmp_path, diarize):
    assert diarize(save(tmp_path / "a/x.wav"), save(tmp_path / "b/x.wav")).keys() == {"a-x", "b-x"}


def test_names_that_differ_by_a_space_are_never_merged(tmp_path, model, refusal):
    message = refusal("diarize", save(tmp_path / "team call.wav"), save(tmp_path / "team_call.wav"), "--model", model)
    assert "team call.wav" in message and "team_call.wav" in message
