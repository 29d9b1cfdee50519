"""The GPU gives the CPU's values. No GPU can be installed, so these alone may be skipped in .ci/run."""

import json

import pytest
import torch

from adapting import train_only
from crossdiar.models.storage import save_model
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.rendering import gather, mix
from crossdiar.training.runs import pretrain
from toys import untrained

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def test_rendering(toy, tmp_path):
    config = toy.config("simulation.channel.band=[300, 3400]").simulation
    plans = plan_mixtures(tmp_path, "m", 8, config, {**toy.banks, "devices": toy.banks["rirs"]})
    dry = gather(plans, [(index, 4000) for index in range(8)], 40_000)
    torch.testing.assert_close(mix(dry, torch.device("cuda")).cpu(), mix(dry, torch.device("cpu")), atol=1e-4, rtol=0)


def test_posteriors(toy, tmp_path):
    save_model(tmp_path, *untrained())
    on_cpu, on_gpu = (
        Diarizer.load(tmp_path, device).segment(toy.calls / "call00.wav").segmentation.activity
        for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=0.005)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_pretraining_and_dann(toy, tmp_path, precision):
    losses = []
    for device in "cpu", "cuda":
        config = toy.config("model.dropout=0", f"compute={{device: {device}, precision: {precision}}}")
        for _ in range(2):  # the second time restores the checkpoint
            pretrain(config, toy.plans, tmp_path / device, dev=toy.calls)
        train_only(config, tmp_path / device, toy.calls, tmp_path / f"{device}-adapted", toy.plans, dev=toy.calls)
        losses.append(json.loads((tmp_path / f"{device}-adapted" / "history.jsonl").read_text().splitlines()[-1]))
    for name in "loss", "dev_loss", "domain_loss":
        assert losses[1][name] == pytest.approx(losses[0][name], rel=0.05)
