"""Embeddings of two models are never scored together."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch

from crossdiar import Embedder, pretrained
from crossdiar.data.audio import write_audio
from crossdiar.data.embedding_files import read_embeddings, write_embeddings
from crossdiar.data.embedding_records import read_record
from crossdiar.data.feature_store import write_ark
from talks import talk
from toys import RATE

STORED = "verify --trials trials --embeddings"


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "AB":
        write_audio(Path("data", f"{name}.wav"), talk(name).samples[: 2 * RATE], RATE)
    Path("trials").write_text("A B\n")
    return lambda line, status=0: command(*line.split(), status=status)


def record(name):
    return read_record(Path(name), read_embeddings(Path(name)))


@pytest.mark.parametrize("ending", ["ark", "npy"])
def test_a_model_is_known_by_its_weights_and_not_by_its_place(run, ending):
    for name in "copy", "other":
        shutil.copytree(pretrained.EMBEDDING, name)
    weights = safetensors.torch.load_file("other/model.safetensors")
    weights["network.project.weight"][0, 0] += 1
    safetensors.torch.save_file(weights, "other/model.safetensors")
    for name in "included", "copy", "other":
        run(f"embed data --model {name} -o {name}.{ending}")
    assert run(f"{STORED} included.{ending} --cohort copy.{ending}").out.startswith("A B ")
    for line in f"{STORED} included.{ending}", "verify data/A.wav data/B.wav --model included":
        printed = run(f"{line} --cohort other.{ending} --assume-same-model", 1)
        assert not printed.out and f"other.{ending}: its embeddings are of another model" in printed.err


def test_a_record_does_not_outlive_a_change_of_its_file(run):
    run("embed data -o x.ark")
    embeddings = read_embeddings(Path("x.ark"))
    assert record("x.ark").name == "TDNN"
    write_ark(Path("x.ark"), {"A": embeddings["B"], "B": embeddings["A"]}.items())
    assert record("x.ark") is None
    write_embeddings(Path("x.ark"), embeddings)
    assert not Path("x.ark.model").exists()


def test_jobs_keep_the_record_and_two_models_are_not_joined(run, voices):
    run("embed data -o x.ark --job 1/2")
    run(f"embed data -o x.ark --job 2/2 --model {voices.backbone}")
    assert "x.2.ark: its embeddings are of another model" in run("embed data -o x.ark --join 2", 1).err
    run("embed data -o x.ark --job 2/2 --overwrite")
    of_a_job = record("x.2.ark")
    run("embed data -o x.ark --join 2")
    assert record("x.ark") == of_a_job is not None and not list(Path().glob("x.[12].*"))


def test_stored_embeddings_get_their_models_verdict(run, caplog):
    run("embed data -o x.npy")
    for pair, verdict in ("A B", "two speakers"), ("A A", "one speaker"):
        run(f"verify {pair} --embeddings x.npy")
        assert f"likelier {verdict}" in caplog.messages[-1]


@pytest.mark.parametrize(
    ("score", "verdict"), [(0.2, "two speakers:"), (0.5, "two speakers if"), (0.9, "one speaker:")]
)
def test_a_score_that_a_shared_microphone_could_explain_is_not_one_speaker(run, caplog, score, verdict):
    vectors = {"A": np.array([1, 0]), "B": np.array([score, np.sqrt(1 - score**2)])}
    write_embeddings(Path("x.ark"), vectors, Embedder.load("included").record)
    run("verify A B --embeddings x.ark")
    assert caplog.messages[-1].startswith(f"likelier {verdict}")


def test_a_file_with_no_record_meets_campplus_only_when_asked(run, large):
    run("embed data -o new.ark")
    Path("old.ark").write_text(run("embed data --model included").out)
    for line in f"{STORED} new.ark --cohort old.ark", f"{STORED} old.ark --cohort new.ark":
        assert "old.ark: has no record of its model" in run(line, 1).err
        run(f"{line} --assume-same-model")
    assert "old.ark: has no record" in run("verify data/A.wav data/B.wav --cohort old.ark", 1).err
    run("verify data/A.wav data/B.wav --cohort old.ark --model included")
    run(f"{STORED} old.ark --cohort old.ark")
