import kaldi_native_fbank
import numpy as np
import pytest
import soxr
import torch

from crossdiar import Diarizer, Embedder
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import Samples, write_audio
from crossdiar.pipeline.onnx_embedding import OnnxExtractor
from onnx_toys import write_onnx_embedding
from talks import talk
from toys import RATE

CHUNKS = 15 + torch.rand(5, 120, 80, generator=torch.Generator().manual_seed(0))


def lengths_over_time(features):
    return (features - features.mean(-2, keepdim=True)).norm(dim=-2)


@pytest.mark.parametrize(
    ("input_name", "notes", "window", "scale"),
    [("feats", {}, "hamming", 32768), ("feature", {}, "povey", 1), ("x", {"normalize_samples": "0"}, "povey", 32768)],
)
def test_a_model_gets_the_features_of_its_toolkit(tmp_path, input_name, notes, window, scale):
    """The noise is so faint that samples in [-1, 1] often put its lowest bins under Kaldi's floor."""
    model = write_onnx_embedding(tmp_path / "model.onnx", input_name, **notes)
    samples = np.random.default_rng(0).normal(0, 3e-4, 16000).astype(np.float32)
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges, options.frame_opts.window_type = 0, False, window
    options.mel_opts.num_bins = 80
    fbank = kaldi_native_fbank.OnlineFbank(options)
    fbank.accept_waveform(16000, (samples * scale).tolist())
    fbank.input_finished()
    expected = np.std([fbank.get_frame(frame) for frame in range(fbank.num_frames_ready)], axis=0)
    found = Embedder.load(model, assume_speech=True)(samples, 16000)
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), rtol=0.02, atol=1e-3)


@pytest.mark.parametrize(
    ("shape", "reshaped_to", "calls"),
    [(("B", "T", 80), None, 1), ((1, "T", 80), None, 5), ((2, "T", 80), None, 3), (("B", "T", 80), [1, -1, 80], 5)],
)
def test_chunks_are_batched_as_far_as_the_model_allows(tmp_path, monkeypatch, shape, reshaped_to, calls):
    extractor = OnnxExtractor(write_onnx_embedding(tmp_path / "a.onnx", shape=shape, reshaped_to=reshaped_to), "cpu")
    seen, run = [], extractor.session.run
    monkeypatch.setattr(extractor.session, "run", lambda *words: seen.append(words) or run(*words))
    np.testing.assert_allclose(extractor.of_chunks(CHUNKS), lengths_over_time(CHUNKS), rtol=1e-4)
    assert len(seen) == calls


def test_a_fixed_number_of_frames_is_filled_or_covered(tmp_path):
    extractor = OnnxExtractor(write_onnx_embedding(tmp_path / "a.onnx", shape=(1, 60, 80)), "cpu")
    short, long = extractor.of_items([CHUNKS[0, :30], CHUNKS[1]], [])[0]
    np.testing.assert_allclose(short, lengths_over_time(CHUNKS[0, :30].repeat(2, 1)), rtol=1e-4)
    np.testing.assert_allclose(long, lengths_over_time(CHUNKS[1].view(2, 60, 80)).mean(0), rtol=1e-4)


def test_a_number_of_frames_that_is_fixed_only_within_the_graph_is_named(tmp_path):
    extractor = OnnxExtractor(write_onnx_embedding(tmp_path / "a.onnx", reshaped_to=[1, 345, 80]), "cpu")
    with pytest.raises(CrossdiarError, match=r"a\.onnx: fails on 120 frames; export it for any number"):
        extractor.of_chunks(CHUNKS)


def test_a_file_that_is_not_onnx_is_named(tmp_path):
    (tmp_path / "a.onnx").write_text("not a model")
    with pytest.raises(CrossdiarError, match=r"a\.onnx: not an ONNX model"):
        Embedder.load(tmp_path / "a.onnx")


@pytest.mark.parametrize("length", [16_001, 13 * 16000 + 80])
def test_it_serves_a_segmenter_of_another_rate(tmp_path, length):
    diarizer = Diarizer.load("included", embedding=write_onnx_embedding(tmp_path / "a.onnx"))
    samples = np.resize(soxr.resample(talk("AB").samples, RATE, 16000), (length, 1))
    embeddings = diarizer.segment(Samples(samples, 16000)).embeddings
    assert embeddings.shape[1] == 80 and np.isfinite(embeddings).all()


def test_a_recording_is_decoded_once_for_two_rates(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "call.wav", talk("AB").samples, RATE)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text(f"call echo once >>'{tmp_path}/decoded'; cat '{tmp_path}/call.wav' |\n")
    words = ["--model", "included", "--embedding", write_onnx_embedding(tmp_path / "a.onnx"), "--allow-commands"]
    assert "SPEAKER call" in command("diarize", "data", *words).out
    assert (tmp_path / "decoded").read_text() == "once\n"


def test_features_are_made_on_the_other_stages_device(tmp_path):
    extractor = OnnxExtractor(write_onnx_embedding(tmp_path / "a.onnx"), "meta")
    assert extractor.fbank.of_recording(np.zeros(800, np.float32)).is_meta
