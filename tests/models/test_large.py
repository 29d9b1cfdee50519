"""Our torch code for the large model's networks, against what others run with the same weights."""

import runpy

import kaldi_native_fbank
import numpy as np
import onnxruntime
import pytest
import soxr
import torch
from torch.nn.functional import cosine_similarity

from crossdiar.data.fbank import Fbank
from crossdiar.models import hub, pyannet
from crossdiar.models.backbones import FEATURE_SPREAD
from crossdiar.models.folder import load_large_segmenter
from crossdiar.models.large import FEATURES
from crossdiar.models.speaker_folder import load_speaker_model
from crossdiar.pipeline.torch_stages import TorchExtractor
from support import need
from talks import talk
from toys import RATE

pytestmark = pytest.mark.usefixtures("large")


def speech(seconds):
    samples = soxr.resample(talk("ABA").samples, RATE, pyannet.SAMPLE_RATE)[: round(seconds * pyannet.SAMPLE_RATE)]
    return samples + np.random.default_rng(0).normal(0, 1e-3, len(samples)).astype(np.float32)


@pytest.mark.parametrize("seconds", [10, 1.2345])
def test_pyannet_equals_its_onnx_file(seconds):
    windows = np.stack([speech(seconds), speech(seconds)[::-1] / 10])
    session = onnxruntime.InferenceSession(hub.SEGMENTATION.path)
    expected = session.run(None, {session.get_inputs()[0].name: windows[:, None]})[0]
    with torch.inference_mode():
        found = load_large_segmenter()(torch.from_numpy(windows))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@torch.inference_mode()
def test_windows_that_share_their_filtering_equal_windows_alone():
    signal, network = torch.from_numpy(speech(6)) * torch.linspace(1, 0.01, 96000) + 0.01, load_large_segmenter()
    firsts, length = [0, 100 * pyannet.FRAME_SAMPLES, 221 * pyannet.FRAME_SAMPLES], 32000
    alone = network.bands(torch.stack([signal[first : first + length] for first in firsts]))
    np.testing.assert_allclose(network.bands(signal[None], firsts, length), alone, atol=2e-3)


@pytest.mark.parametrize("seconds", [1.5, 5.05])
@torch.inference_mode()
def test_campplus_equals_the_peers_less_its_last_relu(seconds):
    source = hub.models_folder() / "camplusplus.py"
    need(source.exists(), f"Senko's CAM++ is not at {source}: see .ci/setup_models.sh")
    peer = runpy.run_path(str(source))["CAMPPlus"](embedding_size=192).eval()
    peer.load_state_dict(torch.load(hub.CAMPPLUS.path, "cpu", weights_only=True))
    del peer.xvector.dense.nonlinear.relu

    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges, options.mel_opts.num_bins = 0, False, 80
    fbank = kaldi_native_fbank.OnlineFbank(options)
    fbank.accept_waveform(pyannet.SAMPLE_RATE, speech(seconds).tolist())
    fbank.input_finished()
    features = torch.tensor(np.array([[fbank.get_frame(frame) for frame in range(fbank.num_frames_ready)]]))
    features -= features.mean(1, keepdim=True)

    ours = load_speaker_model(hub.CAMPPLUS.path).network
    frames = ours.backbone(features / FEATURE_SPREAD, None, lambda place, hidden: hidden)
    np.testing.assert_allclose(frames.mT, peer.xvector[:-2](peer.head(features.mT)), atol=1e-3)
    # Our deviation over time is the biased one, and our features are floored relative to their level.
    assert cosine_similarity(ours(features / FEATURE_SPREAD), peer(features)) > 0.999
    own_features = ours.normalize(torch.from_numpy(Fbank(FEATURES).of_recording(speech(seconds)))[None])
    assert cosine_similarity(ours(own_features), peer(features)) > 0.97


def test_campplus_gives_an_item_the_same_alone_and_in_a_padded_batch():
    extractor = TorchExtractor(load_speaker_model(hub.CAMPPLUS.path), "cpu")
    extractor.precision = torch.float32
    features = extractor.fbank.of_recording(speech(6))
    items = [features[60 : 60 + frames] for frames in (10, 51, 200, 201, 433)]  # its context has stretches of 200
    alone = np.concatenate([extractor.of_chunks(item[None]) for item in items])
    np.testing.assert_allclose(extractor.of_items(items, [-1] * len(items))[0], alone, atol=5e-3)
