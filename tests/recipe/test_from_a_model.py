"""The recipe from a trained model, with no source speech."""

import json
import shutil

import yaml

from crossdiar import pretrained
from crossdiar.cli.main import main
from crossdiar.models.folder import read_config
from recipe_support import run_with_jobs_here
from support import LARGE_MODELS, ROOT, run
from toys import write_calls

BRIEF = "adaptation={epochs: 1, steps_per_epoch: 2, batch_size: 2, chunk_seconds: 4}"


def test_methods_and_an_outside_system_in_one_report(toy, tmp_path):
    home, exp = tmp_path / "my home", tmp_path / "my home/exp"
    shutil.copy(write_calls(home / "test", 2, seed=1) / "ref.rttm", home / "their turns.rttm")
    options = ["--exp", "exp", "--nj", 1, "--target", toy.calls, "--test", "test", "--model", "included"]
    options += ["--method", "finetune self-training", "--set", BRIEF, "--rttm", "the oracle=their turns.rttm"]
    run_with_jobs_here(ROOT / "egs/custom/run.sh", *options, cwd=home)

    rows = {row["system"]: row for row in json.loads((exp / "results.json").read_text())}
    assert [*rows] == ["one-speaker", "pretrained", "finetuned", "self-training", "the oracle"]
    assert rows["the oracle"]["der"] == 0 and rows["the oracle"]["difference"] == -rows["pretrained"]["der"]
    assert not any((exp / name).exists() for name in ("banks", "plans", "models/pretrained"))
    assert (exp / "tuned/best/model.safetensors").exists()
    start, tuned = read_config(pretrained.DIARIZATION), read_config(exp / "tuned/finetuned/target")
    assert (tuned.adaptation.learning_rate, tuned.adaptation.epochs) == (start.adaptation.learning_rate, 1)
    assert tuned.linking.hop_seconds == start.linking.hop_seconds


def test_a_models_settings_stand_between_the_recipes_and_the_users(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("decoding: {median_frames: 99}\nfeatures: {sample_rate: 16000}")
    out, saved = tmp_path / "config.yaml", read_config(pretrained.DIARIZATION)
    words = ["configure", str(out), "--config", "small", "--model", "included", "--config", str(tmp_path / "mine.yaml")]
    assert main(words) == 0
    config = yaml.safe_load(out.read_text())
    assert config["decoding"] == saved.decoding.model_dump() | {"median_frames": 99}
    assert (config["linking"], config["features"]) == (saved.linking.model_dump(), saved.features.model_dump())
    assert config["training"]["optimizer"] == "muon"
    for setting in "training.epochs=1", "model.blocks=1", "features.num_bins=40":
        assert main([*words, "--set", setting]) == 1 and "is trained already" in capsys.readouterr().err


def test_the_jobs_of_diarize_get_the_large_model_as_a_folder(toy, tmp_path, large):
    """The launcher stands for nodes that see neither a hub nor the submitter's cache."""
    (launcher := tmp_path / "launcher").write_text('#!/bin/sh\nCROSSDIAR_MODELS=/nowhere exec run.pl "$@"\n')
    launcher.chmod(0o755)
    models = f"CROSSDIAR_MODELS={LARGE_MODELS}"
    run("env", models, "steps/diarize.sh", "--cmd", launcher, "large", toy.calls, tmp_path / "out", cwd=ROOT)
    assert read_config(tmp_path / "out/log/model").features.sample_rate == 16000
    assert (tmp_path / "out/rttm").exists()
