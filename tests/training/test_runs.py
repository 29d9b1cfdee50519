"""Whole training runs: resuming, faults, and several processes."""

import errno
import json
import os
import signal
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from adapting import train_only
from crossdiar.cli.main import main
from crossdiar.core.errors import CrossdiarError
from crossdiar.models.folder import read_config
from crossdiar.models.storage import save_model
from crossdiar.training import checkpoint, loop, objective
from crossdiar.training.runs import pretrain
from slurm_support import need_slurm
from support import ROOT, run
from toys import untrained, write_calls

# Runs crossdiar, which sends itself a signal at a chosen call of a step or of a checkpoint's renaming.
INTERRUPTED = """
import os, pathlib, sys
from crossdiar.cli.main import main
from crossdiar.training.loop import Trainer
number, where, calls_left = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
owner, name = (Trainer, "step") if where == "step" else (pathlib.Path, "replace")
original = getattr(owner, name)
def counted(self, *args, **options):
    global calls_left
    calls_left -= where == "step" or "checkpoints" in str(self)
    if calls_left == 0:
        if where != "step":
            os.truncate(self, 1000)
        os.kill(os.getpid(), number)
    return original(self, *args, **options)
setattr(owner, name, counted)
sys.exit(main(sys.argv[4:]))
"""


@pytest.fixture
def model(tmp_path):
    save_model(tmp_path / "start", *untrained("model.dropout=0.1"))
    return tmp_path / "start"


def arguments(toy, command, model, out, *settings):
    words = [command, "--source", toy.plans, "--out", out, "--config", "small", "--config", toy.yaml]
    words += ["--model", model, "--target", toy.calls, "--no-tuning"] if command == "adapt" else []
    return [str(word) for word in (*words, *(word for setting in settings for word in ("--set", setting)))]


def weights(path):
    return load_file(path / "model.safetensors")


def history(path):
    return [json.loads(line) for line in (path / "history.jsonl").read_text().splitlines()]


def saved(path):
    (file,) = (path / "checkpoints").glob("[!.]*")
    return file


@pytest.mark.parametrize(
    ("command", "number", "where", "status"),
    [
        ("pretrain", signal.SIGKILL, "step", -9),
        ("adapt", signal.SIGKILL, "step", -9),
        ("adapt", signal.SIGKILL, "checkpoint", -9),
        ("adapt", signal.SIGTERM, "step", 75),
        ("pretrain", signal.SIGUSR1, "step", 75),
    ],
)
def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(
    toy, model, tmp_path, command, number, where, status
):
    every_step = [] if status == 75 else ["compute.checkpoint_minutes=0"]
    broken = arguments(toy, command, model, tmp_path / "broken", *every_step)
    done = run(sys.executable, "-c", INTERRUPTED, int(number), where, 7, *broken, check=False)
    assert done.returncode == status, done.stderr
    assert not (tmp_path / "broken" / "model.safetensors").exists()

    assert f"going on from step {8 if status == 75 else 6}" in run("crossdiar", *broken).stderr
    run("crossdiar", *arguments(toy, command, model, tmp_path / "unbroken"))
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "unbroken"), atol=0, rtol=0)
    assert len(list((tmp_path / "broken" / "checkpoints").iterdir())) == 1


def test_a_changed_config_starts_afresh_and_keeps_the_old_checkpoint(toy, tmp_path):
    results = []
    for seed in 0, 1, 0:
        pretrain(toy.config(f"training.seed={seed}"), toy.plans, tmp_path)
        results.append(weights(tmp_path)["head.weight"].clone())
    assert torch.equal(results[0], results[2]) and not torch.equal(results[0], results[1])
    assert len(list((tmp_path / "checkpoints").iterdir())) == 2


def test_the_model_is_the_mean_of_the_last_epochs(toy, tmp_path):
    ends = []
    for epochs, last in (2, 1), (3, 1), (3, 2):
        config = toy.config(f"training={{epochs: {epochs}, average_last: {last}, schedule: noam}}")
        pretrain(config, toy.plans, tmp_path / f"{epochs}{last}")
        ends.append(weights(tmp_path / f"{epochs}{last}"))
    torch.testing.assert_close(ends[2], {name: (ends[0][name] + ends[1][name]) / 2 for name in ends[2]})


def test_a_nan_stops_the_run_and_the_last_good_checkpoint_stands(toy, tmp_path, monkeypatch):
    losses = iter([1] * 5)
    original = objective.permutation_invariant_loss
    monkeypatch.setattr(
        objective, "permutation_invariant_loss", lambda *args: original(*args) * next(losses, torch.nan)
    )
    with pytest.raises(CrossdiarError, match="NaN or infinite by step 6"):
        pretrain(toy.config("compute.checkpoint_minutes=0"), toy.plans, tmp_path)
    assert all(tensor.isfinite().all() for tensor in load_file(saved(tmp_path)).values())
    assert load_file(saved(tmp_path))["0:0/step"] == 5
    assert not (tmp_path / "model.safetensors").exists()


def test_a_full_disk_stops_the_run_and_the_last_good_checkpoint_stands(toy, tmp_path, monkeypatch, capsys):
    room, original = iter(range(3)), Path.write_bytes

    def write_bytes(path, data):
        if next(room, None) is None:
            original(path, data[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        original(path, data)

    monkeypatch.setattr(checkpoint.Path, "write_bytes", write_bytes)
    assert main(arguments(toy, "pretrain", None, tmp_path, "compute.checkpoint_minutes=0")) == 1
    assert f"{saved(tmp_path)}: No space left on device" in capsys.readouterr().err
    assert list((tmp_path / "checkpoints").iterdir()) == [saved(tmp_path)]
    assert load_file(saved(tmp_path))["0:0/step"] == 3


def test_training_learns(toy, tmp_path):
    settings = "training={steps_per_epoch: 40, learning_rate: 0.01, spec_augment: {frequency_masks: 0}}"
    pretrain(toy.config(settings), toy.plans, tmp_path, dev=toy.plans)
    assert history(tmp_path)[-1]["dev_loss"] < 0.6 * history(tmp_path)[0]["loss"]


def test_without_labels_the_targets_labels_play_no_part(toy, model, tmp_path):
    bare = write_calls(tmp_path / "bare", labelled=False)
    train_only(toy.config(), model, bare, tmp_path / "bare-model", toy.plans)
    train_only(toy.config(), model, toy.calls, tmp_path / "ignored", toy.plans, use_labels=False)
    train_only(toy.config(), model, toy.calls, tmp_path / "used", toy.plans)
    bare_model, ignored, used = (tmp_path / name for name in ("bare-model", "ignored", "used"))
    torch.testing.assert_close(weights(bare_model), weights(ignored), atol=0, rtol=0)
    assert not torch.equal(weights(ignored)["head.weight"], weights(used)["head.weight"])
    assert [read_config(path).provenance.target_labels for path in (bare_model, ignored, used)] == [False, False, True]
    with pytest.raises(CrossdiarError, match="bare: has no labels"):
        train_only(toy.config(), model, bare, tmp_path / "finetuned", method="finetune")


def test_dann_has_its_own_rate_and_fine_tuning_ignores_danns_settings(toy, model, tmp_path):
    fair = "adaptation={equal_exposure: true, dann_rate_factor: 3, domain_weight: 0}"
    train_only(toy.config("adaptation.equal_exposure=false"), model, toy.calls, tmp_path / "plain", method="finetune")
    train_only(toy.config(fair), model, toy.calls, tmp_path / "finetuned", method="finetune")
    train_only(toy.config(fair), model, toy.calls, tmp_path / "control", toy.plans)
    torch.testing.assert_close(weights(tmp_path / "plain"), weights(tmp_path / "finetuned"), atol=0, rtol=0)
    finetuned, control = (history(tmp_path / name)[0] for name in ("finetuned", "control"))
    assert control["learning_rate"] == pytest.approx(3 * finetuned["learning_rate"])
    assert "domain_accuracy" not in control  # with lambda 0 the head is never trained


def test_the_domain_heads_accuracy_is_logged_beside_chance(toy, model, tmp_path, caplog):
    caplog.set_level("INFO", "crossdiar")
    settings = "adaptation={target_share: 0.25, domain_weight: 0.001, steps_per_epoch: 40, learning_rate: 0.01}"
    train_only(toy.config(settings), model, toy.calls, tmp_path / "out", toy.plans)
    last = history(tmp_path / "out")[-1]
    assert last["domain_chance"] == 0.75 < last["domain_accuracy"]
    assert "(chance 75%)" in caplog.text


@pytest.mark.parametrize("setting", ["compute.pass_seconds=4", "compute.workers=2"])
def test_smaller_passes_and_loader_processes_give_the_same_gradients(toy, tmp_path, monkeypatch, setting):
    monkeypatch.setattr(loop, "learning_rate", lambda *_: 0.0)
    for name, settings in ("plain", []), ("other", [setting]):
        pretrain(toy.config("model.dropout=0", *settings), toy.plans, tmp_path / name)
    moments = [load_file(saved(tmp_path / name)) for name in ("plain", "other")]
    torch.testing.assert_close(*moments, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize(("command", "launcher"), [("pretrain", "run.pl"), ("adapt", "run.pl"), ("adapt", "slurm.pl")])
def test_two_processes_make_the_update_of_one(toy, tmp_path, command, launcher):
    """Calls of unequal lengths and an odd batch give the processes unequal counts of frames and of chunks."""
    if launcher == "slurm.pl":
        need_slurm()
    save_model(tmp_path / "start", *untrained("model.dropout=0"))
    section = "training" if command == "pretrain" else "adaptation"
    settings = "model.dropout=0", f"{section}={{epochs: 1, steps_per_epoch: 2, batch_size: 5, chunk_seconds: 9}}"
    assert main(arguments(toy, command, tmp_path / "start", tmp_path / "one", *settings)) == 0
    words = arguments(toy, command, tmp_path / "start", tmp_path / "two", *settings, "compute.pass_seconds=9")
    run(launcher, tmp_path / "log", "utils/distributed.sh", 1, 2, *words, cwd=ROOT)
    assert "training on 2 x cpu" in (tmp_path / "log").read_text()

    # Adam's and Muon's running means are the gradients themselves; the weights alone would hide a wrong scale.
    one, two = (load_file(saved(tmp_path / name)) for name in ("one", "two"))
    for name in one:
        tolerance = 1e-3 * one[name].norm() + 1e-7 if ":" in name else 0.02 * one[name].norm() + 0.01
        assert (one[name] - two[name]).norm() <= tolerance, name
    assert history(tmp_path / "one")[-1]["loss"] == pytest.approx(history(tmp_path / "two")[-1]["loss"], rel=1e-4)
