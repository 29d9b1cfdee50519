import math
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import torch.nn.functional as F

from crossdiar.config import FeatureConfig, load_config
from crossdiar.config.verification import AdapterConfig, SpeakerModelConfig
from crossdiar.data.audio import read_audio
from crossdiar.data.fbank import Fbank
from crossdiar.models.backbones import TdnnLayer
from crossdiar.models.speaker import CosineHead, SpeakerNetwork, with_known
from crossdiar.models.speaker_folder import load_speaker_model
from crossdiar.simulation.bank import Bank
from crossdiar.speakers.embedder import Embedder
from crossdiar.training.crops import CropBatches

BACKBONES = ["tdnn", "resnet34"]


def network_of(backbone):
    torch.manual_seed(0)
    network = SpeakerNetwork(SpeakerModelConfig(backbone=backbone, channels=4, embedding_size=8), 80)
    network(torch.randn(8, 40, 80))  # so that batch norm has statistics of its own
    return network.eval()


def with_trained_adapters(network, config=None):
    network.add_adapters(config or AdapterConfig(), 3)
    for parameter in network.adapters.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return network


def weights(path):
    return safetensors.torch.load_file(path / "model.safetensors")


def test_resnet34_has_the_published_size():
    """WeSpeaker gives 6.63 M for its ResNet34 with 80 bins, statistics pooling and 256 dimensions."""
    network = SpeakerNetwork(SpeakerModelConfig(embedding_size=256), 80)
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(6.63e6, rel=0.003)


@pytest.mark.parametrize(("kernel", "dilation"), [(1, 1), (3, 3)])
def test_a_tdnn_layer_is_a_convolution(kernel, dilation):
    layer, frames = TdnnLayer(6, 4, kernel, dilation).eval(), torch.randn(2, 17, 6)
    kernels = layer.linear.weight.view(4, kernel, 6).mT
    convolved = F.conv1d(frames.mT, kernels, layer.linear.bias, 1, dilation * (kernel // 2), dilation)
    torch.testing.assert_close(layer(frames, None), layer.norm(convolved.mT.relu()))


@pytest.mark.parametrize("backbone", BACKBONES)
def test_new_adapters_change_nothing(backbone):
    network, features = network_of(backbone), torch.randn(3, 50, 80)
    before = network(features)
    network.add_adapters(AdapterConfig(), 3)
    assert len(network.adapters) == len(network.backbone.places) + 1
    assert torch.equal(network(features, domains=torch.rand(3, 3).softmax(1)), before)


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize(("block", "embedding"), [("channel", False), ("frequency", False), ("none", True)])
def test_a_one_hot_soft_label_equals_the_hard_one_and_another_does_not(backbone, block, embedding):
    network = with_trained_adapters(network_of(backbone), AdapterConfig(block=block, embedding=embedding))
    features, hard = torch.randn(3, 50, 80), torch.tensor([2, 0, 1])
    expected = network(features, domains=hard)
    torch.testing.assert_close(network(features, domains=F.one_hot(hard).float()), expected)
    assert not torch.allclose(network(features, domains=hard.roll(1)), expected, atol=1e-5)


def test_a_known_domain_replaces_the_guess():
    guesses = torch.tensor([[0.2, 0.8], [0.3, 0.7]])
    assert torch.equal(with_known(guesses, torch.tensor([0, -1])), torch.tensor([[1, 0], [0.3, 0.7]]))


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("normalization", ["mean", "level"])
def test_padding_and_gain_change_no_embedding(backbone, normalization):
    network = with_trained_adapters(network_of(backbone))
    network.config = network.config.model_copy(update={"normalization": normalization})
    features, lengths, domains = 10 + torch.randn(3, 64, 80), torch.tensor([64, 37, 10]), torch.arange(3)
    together = network(network.normalize(features, lengths), lengths, domains)
    for row, length in enumerate(lengths):
        alone = network(network.normalize(features[row : row + 1, :length] + 3), domains=domains[row : row + 1])
        torch.testing.assert_close(alone[0], together[row], atol=1e-4, rtol=1e-4)


def test_the_margin_is_added_to_the_true_classs_angle():
    head = CosineHead(2, 2, scale=10)
    head.centres.data = torch.tensor([[3.0, 0], [0, 1]])
    logits = head(5 * torch.tensor([[math.cos(0.5), math.sin(0.5)]]), torch.tensor([0]), margin=0.2)
    torch.testing.assert_close(logits, 10 * torch.tensor([[math.cos(0.7), math.sin(0.5)]]))
    angles = torch.linspace(0, math.pi, 100)
    own = head(torch.stack([angles.cos(), angles.sin()], 1), torch.zeros(100, dtype=torch.long), 0.5)[:, 0]
    assert (own.diff() < 0).all()


def test_the_backbone_and_the_classifier_stay_frozen_while_adapters_learn(voices):
    backbone, classifier, adapted = map(weights, (voices.backbone, voices.classifier, voices.adapters))
    assert any("running_mean" in name for name in backbone)
    for earlier in backbone, classifier:
        assert all(torch.equal(adapted[name], tensor) for name, tensor in earlier.items())
    starting_at_zero = [name for name in adapted.keys() - classifier.keys() if ".up." in name or ".project." in name]
    assert len(starting_at_zero) == 14 and all(adapted[name].any() for name in starting_at_zero)


def test_the_control_trains_the_backbone(voices, tmp_path):
    assert voices.train("control", tmp_path, "--model", voices.backbone) == 0
    before, after = weights(voices.backbone), weights(tmp_path)
    assert before.keys() == after.keys()
    assert not torch.equal(before["network.project.weight"], after["network.project.weight"])


def test_subtracting_domain_means_centres_each_domain(voices, tmp_path):
    assert voices.train("means", tmp_path, "--model", voices.classifier) == 0

    def gap(model):
        """On crops like those of training, before the embeddings are brought to one length."""
        extractor, means = Embedder.load(model).extractor, []
        for domain in 0, 1:
            hums = [read_audio(voices.data / f"s{n}/s{n}-{domain}.wav")[0] for n in range(4)]
            crops = [crop for hum in hums for crop in np.split(extractor.fbank.of_recording(hum)[25:225], 4)]
            means.append(extractor.of_items(crops, [domain] * len(crops))[0].mean(0))
        return np.linalg.norm(means[0] - means[1])

    assert gap(tmp_path) < 0.5 * gap(voices.backbone)


def test_training_again_gives_the_same_model(voices, tmp_path):
    assert voices.train("adapters", tmp_path, "--model", voices.classifier) == 0
    torch.testing.assert_close(weights(tmp_path), weights(voices.adapters), atol=0, rtol=0)


def test_what_cannot_be_trained_is_refused(voices, own_data, tmp_path, capsys):
    (own_data / "utt2domain").write_text("s0-0 bright\n")
    for part, model, words, cause in [
        ("adapters", voices.backbone, [], "no domain classifier"),
        ("adapters", voices.adapters, [], "has adapters already"),
        ("classifier", voices.backbone, ["--domains", own_data], "1 known domains"),
    ]:
        assert voices.train(part, tmp_path / "out", "--model", model, *words) == 1
        assert cause in capsys.readouterr().err
    assert voices.train("control", voices.backbone, "--model", voices.backbone) == 1
    assert "is an input too" in capsys.readouterr().err


def test_crops_come_only_from_sessions_that_have_a_class(voices):
    bank, settings = Bank(voices.bank), load_config(["tdnn"]).verification.training
    classes = np.where(np.arange(len(bank.sessions)) < 6, np.arange(len(bank.sessions)) % 3, -1)
    batches = CropBatches({"speech": bank}, classes, classes, Fbank(FeatureConfig()), settings)
    (crops,) = batches[3]
    assert set(crops.labels.tolist()) == {0, 1, 2}
    assert torch.equal(batches[3][0].inputs.tracks, crops.inputs.tracks)
    assert not torch.equal(batches[4][0].inputs.tracks, crops.inputs.tracks)


def test_a_model_with_adapters_that_the_first_release_stored_gives_the_same_embedding():
    model = load_speaker_model(Path(__file__).with_name("released"))
    features = torch.arange(40 * 24.0).view(1, 40, 24).sin()
    embedding = model.network(model.network.normalize(features), domains=model.domains(features))
    assert embedding[0].tolist() == pytest.approx([-0.58496, -0.62177, -0.15308, -0.07916], abs=1e-4)
