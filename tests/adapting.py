"""What the tests of `crossdiar adapt` share: four calls, and a schedule of a few steps."""

import torch
from safetensors.torch import load_file

from crossdiar.adaptation.report import read_report
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.untuned import train_on_everything
from crossdiar.cli.main import main
from crossdiar.core.turns import Turn
from crossdiar.models.choice import open_model
from crossdiar.models.folder import read_config
from support import SEED
from talks import talk

CALLS = {"one": "ABABBAAB", "two": "CDCDDCCD", "three": "ADADDAAD", "four": "CBCBBCCB"}
BRIEF = f"adaptation={{epochs: 1, steps_per_epoch: 3, batch_size: 4, warmup_steps: 0, seed: {SEED}}}"


def crossdiar(*words):
    return main([str(word) for word in words])


def reference(pad=0.0):
    turns = {name: talk(speakers).turns for name, speakers in CALLS.items()}
    return {name: [Turn(start, end + pad, who) for start, end, who in own] for name, own in turns.items()}


def adapt(target, out, *words, status=0):
    """From the included model, unless the words name another."""
    assert crossdiar("adapt", "--model", "included", "--target", target, "--out", out, "--set", BRIEF, *words) == status
    return None if status else read_report(out)


def train_only(config, model, target, out, source=None, dev=None, method="dann", use_labels=True):
    """What `--no-tuning` does, with a whole config."""
    request = Request(target, out, model, source, dev, use_labels=use_labels, tuning=False)
    train_on_everything(request, open_model(model), config, method)


def same_model(first, second):
    files = ["model.safetensors", "embedding/model.safetensors"]
    tensors = [[load_file(folder / file) for file in files] for folder in (first, second)]
    return read_config(first) == read_config(second) and all(
        one.keys() == other.keys() and all(torch.equal(one[name].float(), other[name].float()) for name in one)
        for one, other in zip(*tensors, strict=True)
    )
