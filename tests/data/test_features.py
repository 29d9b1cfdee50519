import kaldi_native_fbank
import kaldiio
import numpy as np
import pytest
import torch
from lhotse.features.kaldi.layers import Wav2LogFilterBank

from crossdiar.config import FeatureConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import INT16_SCALE, read_audio
from crossdiar.data.fbank import Fbank
from crossdiar.data.feature_store import FeatureStore, has_features
from crossdiar.data.layouts import open_folder
from data.samples import assert_valid_for_kaldi, calls, crossdiar, save, talk

CONFIG = FeatureConfig()


def kaldis_fbank(samples, config=CONFIG, snip_edges=False):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.samp_freq, options.mel_opts.num_bins = config.sample_rate, config.num_bins
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    fbank = kaldi_native_fbank.OnlineFbank(options)
    fbank.accept_waveform(config.sample_rate, (samples * INT16_SCALE).tolist())
    fbank.input_finished()
    return np.reshape([fbank.get_frame(index) for index in range(fbank.num_frames_ready)], (-1, config.num_bins))


def assert_as_kaldi(samples, config=CONFIG):
    ours, theirs = Fbank(config).of_recording(samples), kaldis_fbank(samples, config)
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs, atol=0.03)  # float32 rounding, in bins far below the strongest


@pytest.mark.parametrize(("rate", "bins"), [(8000, 80), (8000, 24), (16000, 80)])
def test_fbank_is_kaldis(rate, bins):
    assert_as_kaldi(talk(seconds=11, rate=rate, noise=0.01), FeatureConfig(sample_rate=rate, num_bins=bins))


@pytest.mark.parametrize("rate", [8000, 16000])
def test_fbank_is_lhotses(rate):
    samples, lhotses = talk(seconds=11, rate=rate, noise=0.01), Wav2LogFilterBank(rate, num_filters=80, high_freq=0)
    theirs = lhotses(torch.from_numpy(samples * INT16_SCALE).float()[None])[0]
    np.testing.assert_allclose(Fbank(FeatureConfig(sample_rate=rate)).of_recording(samples), theirs, atol=0.03)


@pytest.mark.parametrize("length", [0, 1, 39, 40, 59, 119, 120, 199, 200, 201])
def test_very_short_input(length):
    assert_as_kaldi(talk(noise=0.1)[:length])


def test_dc_offset():
    assert_as_kaldi(talk(noise=0.01) + np.float32(0.3))


def test_digital_silence():
    assert_as_kaldi(np.zeros(800, np.float32))


def test_each_row_of_a_batch_is_kaldis():
    batch = np.stack([talk(seconds=1, hertz=hertz, noise=0.01) for hertz in (100, 200, 300)])
    theirs = [kaldis_fbank(row, snip_edges=True) for row in batch]
    np.testing.assert_allclose(Fbank(CONFIG)(torch.from_numpy(batch)), theirs, atol=0.01)


@pytest.fixture
def source(tmp_path):
    save(tmp_path / "in" / "blip.wav", talk(seconds=0.002))
    save(tmp_path / "in" / "empty.wav", np.zeros(0))
    return calls(tmp_path / "in", ["a", "café"], ["z"])


@pytest.fixture
def stored(tmp_path, source):
    assert crossdiar("fbank", source, tmp_path / "my features") == 0
    return tmp_path / "my features"


def test_kaldiio_reads_our_ark_and_scp(source, stored):
    assert_valid_for_kaldi(stored)
    assert open_folder(stored).turns == open_folder(source).turns
    by_scp, by_ark = kaldiio.load_scp(str(stored / "feats.scp")), dict(kaldiio.load_ark(str(stored / "feats.1.ark")))
    assert list(by_scp) == ["a", "blip", "café", "z"]
    for name in by_scp:
        expected = Fbank(CONFIG).of_recording(read_audio(source / f"{name}.wav")[0])
        for matrix in (by_scp[name], by_ark[name], FeatureStore(stored).read(name)):
            np.testing.assert_array_equal(matrix, expected)


def test_our_ark_has_the_bytes_of_kaldiios(stored, tmp_path):
    store, names = FeatureStore(stored), ["a", "blip", "café", "empty", "z"]  # feats.scp leaves the empty one out
    matrices = {name: store.read(name) if name in store.frames else np.zeros((0, 80), np.float32) for name in names}
    kaldiio.save_ark(str(tmp_path / "theirs.ark"), matrices)
    assert (stored / "feats.1.ark").read_bytes() == (tmp_path / "theirs.ark").read_bytes()


@pytest.mark.parametrize(("start", "count"), [(0, 10), (123, 50), (390, 50), (400, 5), (500, 5)])
def test_reading_part_of_a_recording(stored, start, count):
    store = FeatureStore(stored)
    np.testing.assert_array_equal(store.read("a", start, count), store.read("a")[start : start + count])


def test_jobs_are_joined_only_if_they_cover_the_folder(tmp_path, source, stored, refusal):
    for job in (1, 2, 3):
        assert crossdiar("fbank", source, tmp_path / "parts", "--job", f"{job}/3") == 0
    assert "left no features for z" in refusal("fbank", source, tmp_path / "parts", "--join", 2)
    assert crossdiar("fbank", source, tmp_path / "parts", "--join", 3) == 0
    np.testing.assert_array_equal(FeatureStore(tmp_path / "parts").read("z"), FeatureStore(stored).read("z"))


def test_features_count_only_for_their_own_settings_and_may_be_moved(tmp_path, stored):
    moved = stored.rename(tmp_path / "moved")
    assert has_features(moved, CONFIG) and not has_features(moved, FeatureConfig(num_bins=40))
    assert FeatureStore(moved).read("a").shape == (400, 80)


def test_an_ark_that_is_cut_short(stored):
    ark = stored / "feats.1.ark"
    ark.write_bytes(ark.read_bytes()[:-4])
    with pytest.raises(CrossdiarError, match="the features of z are damaged"):
        FeatureStore(stored)
