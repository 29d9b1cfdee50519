"""Every model and objective away from the CPU.

With a GPU they must give the CPU's values. Without one they run on torch's meta device, which has shapes and no values,
under a check that no operation mixes devices.
"""

import copy

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from crossdiar.config.verification import AdapterConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models.choice import open_model
from crossdiar.models.folder import make_eend
from crossdiar.models.speaker import CosineHead
from crossdiar.models.speaker_folder import SpeakerConfig, SpeakerModel
from crossdiar.pipeline.stages import Stages
from crossdiar.training.batches import SOURCE, Stream
from crossdiar.training.corpora import open_corpus
from crossdiar.training.crops import CropBatches
from crossdiar.training.objective import DiarizationObjective, PowersetObjective
from crossdiar.training.processes import join_processes
from crossdiar.training.runs import make_batches
from crossdiar.training.speaker_objective import SpeakerObjective
from talks import talk
from toys import RATE

HAS_GPU = torch.cuda.is_available()
CPU, aten = torch.device("cpu"), torch.ops.aten


class OneDevice(TorchDispatchMode):
    """CUDA's rule: a CPU tensor may join in only as a scalar, an index or the source of a copy."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        takes_indices = operation.overloadpacket in (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
        operands = [args[0], *args[2:]] if takes_indices and args[0].is_meta else [args, kwargs]
        tensors = [each for each in tree_leaves(operands) if isinstance(each, torch.Tensor)]
        if any(each.is_meta for each in tensors) and operation is not aten.copy_.default:
            assert all(each.is_meta or not each.dim() for each in tensors), f"{operation} mixes devices"
            if operation is aten.one_hot.default and len(args) == 1:  # it would read the values to count the classes
                args = args[0], 2
        return operation(*args, **kwargs)


@pytest.fixture(params=["meta", *["cuda"] * HAS_GPU])
def device(request, monkeypatch):
    if request.param == "cuda":
        yield torch.device("cuda")
        return
    autocast = torch.autocast  # which knows no meta device
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: autocast("cpu", enabled=False))
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda own: torch.rand(own.shape).to(own.dtype) if own.is_meta else own)
    with OneDevice():
        yield torch.device("meta")


def test_the_check_sees_a_tensor_that_was_left_on_the_cpu(device):
    with pytest.raises((AssertionError, RuntimeError), match="device"):
        torch.ones(2, 2, device=device) @ torch.ones(2, 2)


def assert_learns_alike(objective, part, device):
    def gradients(own):
        sums = own.train()(part)
        (sums.loss + sums.domain_loss).backward()
        return torch.cat([each.grad.flatten() for each in own.parameters() if each.grad is not None])

    there = gradients(copy.deepcopy(objective).to(device))
    assert there.device.type == device.type
    if not there.is_meta:
        here = gradients(objective)
        assert (there.cpu() - here).norm() < 0.02 * here.norm()


def first_part(objective, corpus, config):
    with join_processes("cpu") as processes:
        return make_batches(objective, [Stream(corpus, SOURCE, 2, 10, 0)], config.training, config.compute, processes)[
            0
        ][0]


@pytest.mark.parametrize("architecture", ["bsac", "cb", "sa", "eda"])
def test_each_eend_with_dann_and_adapters(toy, tmp_path, architecture, device):
    config = toy.config(f"model.architecture={architecture}", "model.dropout=0")
    network = make_eend(config.model, config.features.num_bins)
    network.add_adapters(AdapterConfig(block="channel", embedding=False))
    objective = DiarizationObjective(network, config.features, config.adaptation)
    assert_learns_alike(
        objective, first_part(objective, open_corpus(toy.plans, config.features, tmp_path), config), device
    )


def test_the_large_segmenters_objective(toy, tmp_path, large, device):
    model, config = open_model("large"), toy.config()
    objective = PowersetObjective(model.network, model.config.features, config.adaptation)
    corpus = open_corpus(toy.calls, model.config.features, tmp_path, as_samples=True)
    assert_learns_alike(objective, first_part(objective, corpus, config), device)


@pytest.mark.parametrize("backbone", ["tdnn", "resnet34", "xvector"])
def test_each_speaker_model(toy, backbone, device):
    sizes = f"verification.model={{backbone: {backbone}, channels: 8, embedding_size: 8}}"
    config = toy.config(sizes, "verification.training={batch_size: 4, chunk_seconds: 0.5}")
    settings = config.verification.training
    model = SpeakerModel(SpeakerConfig(features=config.features, model=config.verification.model))
    classes = np.arange(len(toy.banks["speech"].sessions))
    crops = CropBatches(toy.banks, classes, classes, Fbank(config.features), settings)[0][0]
    assert_learns_alike(
        SpeakerObjective(model.network, CosineHead(8, len(classes)), config.features, settings), crops, device
    )


@pytest.fixture(params=["included", "large"])
def name(request):
    if request.param == "large":
        request.getfixturevalue("large")
    return request.param


def test_segmentation_and_embedding(name, device):
    def segment(where):
        return Stages(open_model(name), where.type).segment([talk("A").samples[: 2 * RATE]], RATE)

    there = segment(device)
    assert len(there.embeddings) and there.embeddings.shape[1] > 1
    if device.type != "meta":
        assert abs(there.segmentation.activity - segment(CPU).segmentation.activity).mean() < 0.02
