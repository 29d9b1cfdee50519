import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from crossdiar.config import load_config
from crossdiar.core.errors import CrossdiarError
from crossdiar.models.baselines import Splicer, TransformerBlock
from crossdiar.models.eend import ABSENT
from crossdiar.models.folder import load_model, make_eend
from crossdiar.models.speaker import SpeakerNetwork
from crossdiar.models.storage import save_model
from crossdiar.models.subsampling import Subsampler
from crossdiar.training.losses import attractor_loss
from support import ROOT
from toys import untrained


def sized(size, name):
    return load_config([size, ROOT / "conf/tables" / size / f"{name}.yaml"])


def millions(network):
    return sum(map(torch.numel, network.parameters())) / 1e6


def test_the_published_sizes():
    for name, layers in ("sa", 2), ("eda", 4):
        config = sized("paper", name)
        network = make_eend(config.model, config.features.num_bins)
        assert network.subsampler.project.weight.shape == (256, 345)
        assert [(block.attention.heads, block.widen.out_features) for block in network.blocks] == [(4, 2048)] * layers
    xvector = SpeakerNetwork(sized("paper", "xvector").verification.model, 80)
    assert [layer.linear.out_features for layer in xvector.backbone.layers] == [512, 512, 512, 512, 1500]
    assert xvector.project.weight.shape == (512, 3000)


@pytest.mark.parametrize("name", ["sa", "cb", "eda"])
def test_the_small_ones_are_about_the_size_of_small(name):
    ours, theirs = (
        make_eend(each.model, each.features.num_bins) for each in (load_config(["small"]), sized("small", name))
    )
    assert millions(theirs) == pytest.approx(millions(ours), rel=0.12)


def test_only_the_spliced_models_take_any_number_of_bins():
    with pytest.raises(CrossdiarError, match="num_bins must be a multiple of 4"):
        load_config([], ["features.num_bins=23"])


def test_depthwise_first_subsampler_equals_its_convolutions():
    torch.manual_seed(0)
    ours, features = Subsampler(16, 4, 8, depthwise_first=True), torch.randn(2, 60, 16)
    maps = features[:, None]
    for conv in ours.first, ours.second:
        maps = conv.pointwise(conv.depthwise(maps)).relu()
    expected = ours.project(maps.transpose(1, 2).flatten(2))
    torch.testing.assert_close(ours(features, torch.tensor([60, 60])), expected, atol=1e-5, rtol=0)
    assert ours.first.depthwise.weight.shape == (1, 1, 3, 3)


def test_splicing_takes_seven_frames_on_each_side_of_every_tenth():
    splicer = Splicer(1, 15)
    splicer.project, splicer.norm = nn.Identity(), nn.Identity()
    spliced = splicer(torch.arange(1.0, 24)[None, :, None], None)[0]
    assert spliced.tolist() == [[n + 1 if 0 <= n < 23 else 0 for n in range(mid - 7, mid + 8)] for mid in (5, 15, 25)]


def test_transformer_block_equals_torchs_own():
    ours = TransformerBlock(untrained()[1].model).eval()
    stock = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    names = {"self_attn.in_proj_": "attention.project_in.", "self_attn.out_proj.": "attention.project_out."}
    names |= {"linear1.": "widen.", "linear2.": "narrow.", "norm1.": "norm_in.", "norm2.": "norm_out."}
    stock.load_state_dict(
        {its + end: ours.get_parameter(own + end) for its, own in names.items() for end in ("weight", "bias")}
    )
    frames = torch.randn(2, 9, 16)
    torch.testing.assert_close(ours(frames, None), stock(frames), atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", ["sa", "cb", "eda"])
@torch.no_grad()
def test_padding_changes_nothing_and_a_saved_model_is_the_same(name, tmp_path):
    network, saved = untrained(f"model.architecture={name}")
    network.head.bias.fill_(5)
    save_model(tmp_path, network, saved)
    batch = 10 + 3 * torch.randn(2, 400, 80)
    alone, together = load_model(tmp_path)[0](batch[:1, :203]), network(batch, torch.tensor([203, 400]))
    assert alone.shape == (1, 21, 2) and alone.min() > ABSENT
    torch.testing.assert_close(together[:1, :21], alone, atol=1e-4, rtol=0)


def test_attractor_loss_is_the_papers_two_terms():
    torch.manual_seed(0)
    logits, existence, labels = torch.randn(4, 12, 3), torch.randn(4, 4), (torch.rand(4, 12, 3) > 0.5).float()
    expected = 0
    for row, speakers in enumerate([[], [2], [0, 2], [0, 1, 2]]):
        labels[row, :, sorted({0, 1, 2} - {*speakers})] = 0
        count, entropy = len(speakers), F.binary_cross_entropy_with_logits
        if count:
            expected += min(
                entropy(logits[row, :, :count], labels[row, :, order])
                for order in map(list, itertools.permutations(speakers))
            )
        expected += entropy(existence[row, : count + 1], torch.tensor([1.0] * count + [0.0]))
    assert attractor_loss(logits, existence, labels, torch.ones(4, 12)) / 12 == pytest.approx(expected.item(), rel=1e-5)


def test_eda_learns_to_count():
    network, _ = untrained("model.architecture=eda", "model.num_speakers=3", "model.dropout=0", "features.num_bins=8")
    optimizer = torch.optim.Adam(network.parameters(), 0.01)

    def talks(counts):
        who = (torch.arange(12) % (counts[:, None] + 1)).take_along_dim(torch.rand(len(counts), 12).argsort(), 1)
        labels = F.one_hot(who, 4)[:, :, 1:].float()
        return F.pad(5 * labels, (0, 5)).repeat_interleave(10, 1), labels

    for _ in range(150):
        features, labels = talks(torch.randint(1, 4, (16,)))
        attractor_loss(*network.train().outputs(network.encode(features), None), labels, torch.ones(16, 12)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
    assert (network.eval()(talks(torch.tensor([1, 2, 3]))[0]) > ABSENT).any(1).sum(1).tolist() == [1, 2, 3]
