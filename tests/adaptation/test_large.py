"""segmentation-3.0 in the training loop, and the large model as a teacher."""

import itertools

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from adapting import BRIEF, adapt, crossdiar, reference
from crossdiar import Diarizer
from crossdiar.adaptation.report import read_report
from crossdiar.data.rttm import write_rttm
from crossdiar.models import large as large_model
from crossdiar.models.choice import open_model
from crossdiar.models.folder import read_config, save_with_embedding
from crossdiar.models.pyannet import POWERSET, PyanNet
from crossdiar.training.batches import TARGET, Stream, make_part
from crossdiar.training.corpora import Chunk, open_corpus
from crossdiar.training.losses import powerset_loss
from crossdiar.training.objective import PowersetObjective

SHORT = "--set", "adaptation={steps_per_epoch: 2, batch_size: 2, chunk_seconds: 3}"


def test_the_powerset_loss_is_the_least_cross_entropy_over_speaker_orders():
    rng = np.random.default_rng(0)
    classes = torch.tensor(rng.normal(size=(4, 9, 7)), dtype=torch.float32).log_softmax(2)
    labels, weights = rng.random((4, 9, 3)) < 0.5, rng.random((4, 9)) < 0.8
    numbers = {tuple(own.astype(bool)): number for number, own in enumerate(POWERSET)}

    def entropy(chunk, order):
        sets = [tuple(frame) for frame in labels[chunk][:, order]]
        return -sum(
            classes[chunk, at, numbers[own]] for at, own in enumerate(sets) if weights[chunk, at] and own in numbers
        )

    expected = sum(min(entropy(chunk, order) for order in itertools.permutations(range(3))) for chunk in range(4))
    given = (torch.tensor(each, dtype=torch.float32) for each in (POWERSET, labels, weights))
    assert labels.all(2).any() and powerset_loss(classes, *given).item() == pytest.approx(float(expected), rel=1e-5)


def test_training_sees_the_frames_that_inference_does(large, calls, tmp_path):
    write_rttm(calls / "ref.rttm", reference())
    corpus = open_corpus(calls, large_model.FEATURES, tmp_path / "bank", as_samples=True)
    part = make_part(Stream(corpus, TARGET, 1, 100, 0), [Chunk(1, 0, 100)], 3, PyanNet.frame_rate)
    objective = PowersetObjective(open_model("large").network, large_model.FEATURES)
    with torch.no_grad():
        trained = objective.network.classify(objective.encode(part)[0])[0].exp().numpy() @ POWERSET
    inferred = Diarizer.load("large", embedding="included").segment(calls / "one.wav").segmentation.activity[0]
    errors = [abs(np.roll(trained, shift, 0) - inferred[: len(trained)]).mean() for shift in (-1, 0, 1)]
    assert np.argmin(errors) == 1 and np.mean((trained.sum(1) > 0.5) == part.labels[0].any(1).numpy()) > 0.9


def test_with_no_options_the_large_model_and_a_student_are_tried(large, calls, tmp_path):
    words = "--target", calls, "--out", tmp_path / "out", "--set", BRIEF, *SHORT, "--always-keep"
    assert crossdiar("adapt", *words, "--set", "target_audio.distillation_steps=2") == 0
    report = read_report(tmp_path / "out")
    standings = {each.name: each for each in report.standings}
    assert [*standings] == ["start", "adapted", "student"]
    assert report.label_free_der == standings[report.kept].der and report.kept != "start"
    result = Diarizer.load(tmp_path / "out")(calls / "one.wav")
    assert result.model["embedding"] == {"adapted": "CAM++", "student": "TDNN"}[report.kept]


def test_distillation_brings_the_students_cosines_nearer_to_the_teachers(large, calls, tmp_path):
    words = "--model", "large", "--student", "included", "--method", "distillation", "--no-tuning", *SHORT
    adapt(calls, out := tmp_path / "out", *words, "--set", "target_audio.distillation_steps=20")
    assert "distillation" in read_config(out).provenance.method
    adapt(calls, whitened := tmp_path / "teacher", "--model", "large", "--method", "whitening", "--no-tuning")

    def cosines(embedding):
        diarizer = Diarizer.load("included", embedding=embedding)
        embeddings = diarizer.stages.extractor.transform(diarizer.segment(calls / "one.wav").embeddings)
        return embeddings @ embeddings.T

    teacher, before, after = map(cosines, [whitened / "embedding", "included", out / "embedding"])
    assert np.mean((after - teacher) ** 2) < 0.5 * np.mean((before - teacher) ** 2)


def test_segmentation_takes_dann_and_adapters_with_a_source_at_another_rate(large, calls, toy, tmp_path):
    start = "--model", tmp_path / "start"
    model = open_model("large", "included")
    save_with_embedding(tmp_path / "start", model.network, model.config, model.embedding)
    adapt(
        calls,
        out := tmp_path / "out",
        *start,
        *SHORT,
        "--method",
        "dann+matched+adapters",
        "--source",
        toy.plans,
        "--domain",
        "d",
        "--always-keep",
    )
    weights = load_file(out / "domains/d/model.safetensors")
    assert all(name.startswith("adapters.") for name in weights) and weights["adapters.0.up.weight"].any()
    assert Diarizer.load(out, domain="d")(calls / "one.wav").model["segmentation"] == "segmentation-3.0"

    write_rttm(calls / "ref.rttm", reference())
    words = "--target", calls, "--out", tmp_path / "plain", "--set", BRIEF, *SHORT, "--no-tuning", "--source", toy.plans
    assert crossdiar("adapt", *start, *words) == 0 and read_config(tmp_path / "plain").provenance.method == "dann"
    old, new = (load_file(tmp_path / name / "model.safetensors") for name in ("start", "plain"))
    assert old["bandpass.weight"].equal(new["bandpass.weight"]) and not old["head.0.bias"].equal(new["head.0.bias"])
