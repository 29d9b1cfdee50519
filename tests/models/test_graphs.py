"""The graphs for onnxruntime compute what the torch networks do, but for their rounding to int8.

If they do not, a network has changed: run utils/export_graphs.py.
"""

import sys

import numpy as np
import pytest
import torch

from crossdiar import Diarizer, pretrained
from crossdiar.config.target_audio import TargetAudioConfig
from crossdiar.config.verification import AdapterConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.vectors import unit
from crossdiar.data.audio import write_audio
from crossdiar.data.fbank import Fbank
from crossdiar.models.folder import load_model, save_with_embedding
from crossdiar.models.graphs import find_graph
from crossdiar.models.speaker_folder import load_speaker_model
from support import ENV, run
from talks import talk
from toys import RATE


@torch.no_grad()
def retrained(network):
    """With other weights throughout, as after adaptation. A graph that had kept any would then differ."""
    generator = torch.Generator().manual_seed(0)
    for name, own in network.state_dict().items():
        if own.is_floating_point():
            noise = 0.1 * torch.randn(own.shape, generator=generator)
            own += own * noise if own.any() and "adapters" not in name else noise
    return network.eval()


def speech(config, items, frames):
    """With a moment of digital silence after its first frames."""
    samples = talk("ABAB").samples[RATE:]
    features = Fbank(config.features).of_recording(np.insert(samples, RATE // 8, np.zeros(RATE // 4)))
    return np.resize(features, (items, frames, config.features.num_bins))


@pytest.mark.parametrize("is_domain", [False, True])
@torch.no_grad()
def test_the_segmenters_graph_at_any_length(is_domain):
    network, config = load_model(pretrained.DIARIZATION)
    if is_domain:
        network.add_adapters(AdapterConfig(bottleneck=TargetAudioConfig().adapter_bottleneck))
    graph = find_graph(config, retrained(network).state_dict())
    for shape in (1, 10), (1, 37), (3, 1200):
        features = speech(config, *shape)
        found, expected = graph(features), network.activity(torch.from_numpy(features)).numpy()
        assert found.shape == expected.shape and expected.any()
        assert abs(found - expected).mean() < 0.008 and abs(found - expected).max() < 0.06


@torch.no_grad()
def test_the_embeddings_graph_at_any_length():
    model = retrained(load_speaker_model(pretrained.EMBEDDING))
    graph = find_graph(model.config, model.state_dict())
    for shape in (1, 1), (2, 61), (9, 150):
        features = speech(model.config, *shape)
        cosines = (unit(graph(features)) * unit(model.embed_chunks(torch.from_numpy(features)).numpy())).sum(1)
        assert cosines.min() > 0.997


def test_a_setting_that_the_weights_do_not_show_counts_as_another_architecture():
    network, config = load_model(pretrained.DIARIZATION)
    for change, has_graph in ({"heads": 2}, False), ({"dropout": 0.2}, True):
        changed = config.model_copy(update={"model": config.model.model_copy(update=change)})
        assert bool(find_graph(changed, network.state_dict())) == has_graph


def test_weights_that_lack_a_layer_are_named(tmp_path):
    network, config = load_model(pretrained.DIARIZATION)
    del network.head
    save_with_embedding(tmp_path, network, config, pretrained.EMBEDDING)
    with pytest.raises(CrossdiarError, match=r"model\.safetensors: damaged, or not the weights.*head"):
        Diarizer.load(tmp_path)


@pytest.mark.parametrize("command", ["diarize", "stream"])
def test_a_model_like_the_included_one_runs_without_torch_and_without_telemetry(tmp_path, command):
    save_with_embedding(tmp_path / "model", *load_model(pretrained.DIARIZATION), pretrained.EMBEDDING)
    write_audio(tmp_path / "a.wav", talk("AB").samples, RATE)
    script = (
        "import os, sys; from crossdiar.cli.main import main; assert main() == 0;"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    env = {name: own for name, own in ENV.items() if name != "ORT_DISABLE_TELEMETRY"} | {"OMP_NUM_THREADS": "2"}
    words = command, tmp_path / "a.wav", "--model", tmp_path / "model", "--device", "cpu"
    output = run(sys.executable, "-c", script, *words, env=env).stdout
    assert "speaker2" in output and output.endswith("False 1\n")
