import pytest
import torch
from torch import nn

from benchmarks.stock import StockEend, stock_loss, stock_name
from crossdiar.config import load_config
from crossdiar.core.errors import CrossdiarError
from crossdiar.models.domain import DomainHead
from crossdiar.models.dropout import Dropout
from crossdiar.models.eend import BsacEend
from crossdiar.models.folder import load_model
from crossdiar.models.pooling import Pooling
from crossdiar.models.storage import save_model
from crossdiar.training.losses import permutation_invariant_loss
from toys import untrained

POOLINGS = ["mean", "statistics", "attentive", "multi-head"]


def fbank_like(*shape):
    return 10 + 3 * torch.randn(*shape, 80, generator=torch.Generator().manual_seed(sum(shape)))


def test_paper_config_has_the_papers_shapes():
    config = load_config(["paper"])
    network = BsacEend(config.model, config.features.num_bins)
    first, second = network.subsampler.first, network.subsampler.second
    assert config.features.num_bins == 80
    assert (first.pointwise.kernel_size, second.pointwise.kernel_size) == ((1, 1), (1, 1))
    assert (first.depthwise.kernel_size, first.depthwise.stride, first.depthwise.groups) == ((3, 3), (2, 2), 64)
    assert (second.depthwise.kernel_size, second.depthwise.stride, second.depthwise.groups) == ((7, 7), (5, 2), 64)
    assert len(network.blocks) == 4
    assert network.norm.normalized_shape == (1024,)
    assert network.head.weight.shape == (2, 1024)
    assert network.encode(fbank_like(1, 300)).shape == (1, 30, 1024)

    head = DomainHead(config.adaptation.pooling, network.embedding_size)
    assert config.adaptation.pooling == "attentive"
    assert [tuple(each.weight.shape) for each in head.classifier if isinstance(each, nn.Linear)] == [
        (1024, 2048),
        (2, 1024),
    ]


@pytest.mark.parametrize(("precision", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
@pytest.mark.parametrize("speakers", [2, 3])
def test_tuned_model_gives_the_loss_and_gradients_of_stock_layers(precision, tolerance, speakers):
    ours, saved = untrained(f"model.num_speakers={speakers}")
    stock = StockEend(**saved.model.model_dump()).eval()
    stock.copy_weights(ours.state_dict())
    features, labels = fbank_like(3, 200), (torch.rand(3, 20, speakers) > 0.5).float()

    with torch.autocast("cpu", torch.bfloat16, enabled=precision == torch.bfloat16):
        logits = ours(features)
    loss = permutation_invariant_loss(logits, labels, torch.ones(3, 20)) / 60
    expected = stock_loss(stock(features), labels)
    (loss + expected).backward()

    torch.testing.assert_close(logits.float(), stock(features), atol=tolerance, rtol=0)
    assert loss.item() == pytest.approx(expected.item(), rel=tolerance / 10)
    for name, parameter in ours.named_parameters():
        reference = stock.get_parameter(stock_name(name)).grad.flatten()
        assert (parameter.grad.flatten() - reference).norm() <= 2 * tolerance * reference.norm() + 1e-7, name


@pytest.mark.parametrize("frames", [1, 2, *range(290, 301)])
@torch.no_grad()
def test_padding_and_batch_neighbours_change_nothing(frames):
    network, _ = untrained()
    short, batch = fbank_like(1, frames), fbank_like(2, 6000)
    batch[0, :frames] = short[0]
    alone, together = network(short)[0], network(batch, torch.tensor([frames, 6000]))
    assert len(alone) == -(-frames // 10)
    torch.testing.assert_close(together[0, : len(alone)], alone, atol=1e-4, rtol=0)


@torch.no_grad()
def test_an_output_is_centred_on_its_own_ten_frames():
    subsampler = untrained()[0].subsampler
    quiet, lengths = torch.zeros(1, 100, 80), torch.tensor([100])
    heard = []
    for frame in range(100):
        poked = quiet.clone()
        poked[0, frame] = 50 * torch.randn(80)
        if not torch.allclose(subsampler(poked, lengths)[0, 5], subsampler(quiet, lengths)[0, 5]):
            heard.append(frame)
    assert heard == list(range(47, 62))


@pytest.mark.parametrize("name", POOLINGS)
def test_pooling_follows_its_equations(name):
    pooling, frames = Pooling(name, 16), torch.randn(1, 9, 16)
    scores = pooling.attention(frames[0]) if pooling.attention else torch.zeros(9, 1)
    alpha = scores.softmax(0).repeat_interleave(16 // scores.shape[1], dim=1)
    mean = (alpha * frames[0]).sum(0)
    deviation = ((alpha * frames[0] ** 2).sum(0) - mean**2).sqrt()
    assert scores.shape[1] == (8 if name == "multi-head" else 1)
    pooled = pooling(frames, torch.ones(1, 9, dtype=torch.bool))[0]
    torch.testing.assert_close(pooled, mean if name == "mean" else torch.cat([mean, deviation]), atol=1e-5, rtol=0)


def test_dropout_has_the_rate_and_the_independence_of_the_stock_one():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.1), torch.ones(400, 500)
    first, second = dropout(ones.clone()), 2 * (dropout.add(ones, ones, 0.5) - 1)
    assert [*first.unique().tolist(), *second.unique().tolist()] == pytest.approx([0, 1 / 0.9] * 2)
    assert (first == 0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    for a, b in (first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1]):
        assert ((a == 0) & (b == 0)).float().mean().item() == pytest.approx(0.01, abs=0.001)
    assert torch.equal(dropout.eval()(ones), ones)


def test_a_moved_model_loads_and_names_no_path(tmp_path):
    network, saved = untrained()
    save_model(tmp_path / "here", network, saved)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    loaded, loaded_card = load_model(moved)
    assert loaded_card == saved
    assert torch.equal(loaded(fbank_like(1, 50)), network(fbank_like(1, 50)))
    assert sorted(file.name for file in moved.iterdir()) == ["config.yaml", "model.safetensors"]
    assert "/" not in (moved / "config.yaml").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("config.yaml", b"format: 2", b"format: 3", "has format 3"),
        ("config.yaml", b"width: 16", b"width: 32", "not the weights"),
        ("model.safetensors", b'"dtype"', b"", "damaged"),
    ],
)
def test_a_broken_model_is_refused_by_name(tmp_path, file, old, new, cause):
    save_model(tmp_path, *untrained())
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes().replace(old, new))
    with pytest.raises(CrossdiarError, match=f"{tmp_path}.*{cause}"):
        load_model(tmp_path)
