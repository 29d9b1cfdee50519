"""The products that stand in for torch's own, whatever the processor."""

import pytest
import torch
import torch.nn.functional as F

from crossdiar.models import linear


@pytest.fixture(autouse=True)
def as_convolutions(monkeypatch):
    monkeypatch.setattr(linear, "_has_amds_avx512", lambda: True)


def assert_same_with_gradients(found, expected, inputs):
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(each.square().sum(), inputs) for each in (found, expected))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 6), (7, 6), (3, 5, 6)])
def test_linear_equals_torchs(shape):
    layer, frames = linear.Linear(6, 4), torch.randn(shape, requires_grad=True)
    expected = F.linear(frames, layer.weight, layer.bias)
    assert_same_with_gradients(layer(frames), expected, [frames, *layer.parameters()])


def test_mixing_channels_is_a_matrix_product():
    weight, maps = torch.randn(4, 6, requires_grad=True), torch.randn(6, 50, requires_grad=True)
    assert_same_with_gradients(linear.mix_channels(weight, maps), weight @ maps, [weight, maps])
