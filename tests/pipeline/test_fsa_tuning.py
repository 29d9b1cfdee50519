"""`tune` with the real k2, lent by the Python that .ci/setup_k2.sh makes."""

import logging
import os

import pytest

from benchmarks.k2_bridge import k2_of
from crossdiar.cli.main import main
from crossdiar.data.audio import write_audio
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import write_rttm
from crossdiar.models.folder import read_config
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.scoring.der import diarization_errors
from support import ROOT, need
from talks import talk
from toys import RATE


@pytest.fixture(scope="module")
def k2():
    need(python := os.environ.get("CROSSDIAR_K2_PYTHON"), 'there is no Python with k2: eval "$(.ci/setup_k2.sh)"')
    with k2_of(python):
        yield


@pytest.fixture
def tune(tmp_path, caplog):
    write_audio(tmp_path / "dev/call.wav", talk("ABAB").samples, RATE)
    write_rttm(tmp_path / "dev/ref.rttm", {"call": talk("ABAB").turns})

    def tune(*options):
        words = "tune", "--model", "included", "--dev", tmp_path / "dev", "--out", tmp_path / "out", *options
        with caplog.at_level(logging.INFO):
            assert main([*map(str, words), "--set", "scoring.collar=0"]) == 0
        return read_config(tmp_path / "out")

    return tune


def test_the_fsa_decoder_is_reported_and_not_taken_unasked(k2, tune, caplog):
    assert tune().decoding.decoder == "threshold"
    assert "the k2 decoder: DER" in caplog.text


def test_when_asked_for_it_is_saved_with_the_der_that_it_gives(k2, tune, tmp_path):
    saved = tune("--config", ROOT / "conf/k2.yaml", "--set", "decoding.switch_cost=3")
    assert (saved.decoding.decoder, saved.decoding.switch_cost) == ("k2", 3)
    dev = open_folder(tmp_path / "dev")
    turns = Diarizer.load(tmp_path / "out")(dev.audio["call"])
    errors = diarization_errors(dev.turns, {"call": turns}, {"call": [(0, len(talk("ABAB").samples) / RATE)]}, collar=0)
    assert errors["call"].der == pytest.approx(saved.provenance.dev_der, abs=0.01)
