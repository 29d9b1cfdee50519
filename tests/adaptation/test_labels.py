"""Labels that stop, that do not fit, or that a model wrote: no command trains or tunes on what they get wrong."""

import numpy as np
import pytest

from adapting import BRIEF, adapt, crossdiar, reference
from crossdiar import pretrained
from crossdiar.config import FeatureConfig
from crossdiar.core.turns import Turn
from crossdiar.data.audio import write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import write_rttm
from crossdiar.models.folder import read_config
from crossdiar.models.storage import save_model
from crossdiar.training.corpora import Chunk, open_corpus
from talks import talk
from toys import RATE, untrained


def shifted(turns, seconds=3):
    return [Turn(start + seconds, end + seconds, who) for start, end, who in turns[:-1]]


@pytest.mark.parametrize(
    ("spans", "regions"),
    [
        ([(1, 20), (45, 99)], [(0, 100)]),
        ([(1, 20), (5, 10)], [(0, 20)]),
        ([(10, 20), (60, 90)], [(10, 20), (60, 90)]),
    ],
)
def test_without_a_uem_only_the_time_around_the_turns_is_labelled(tmp_path, spans, regions):
    turns = [Turn(*span, "A") for span in spans]
    folder = DataFolder(tmp_path, {"a": tmp_path, "b": tmp_path}, {"a": turns}, durations={"a": 100, "b": 100})
    assert folder.labelled_regions() == {"a": regions}


@pytest.fixture
def begun(tmp_path):
    """Only the first six turns of a long talk are labelled."""
    long = talk("ABABBAAB" * 3)
    write_audio(tmp_path / "begun" / "long.wav", long.samples, RATE)
    write_rttm(tmp_path / "begun" / "ref.rttm", {"long": long.turns[:6]})
    return tmp_path / "begun", pytest.approx(long.turns[5].end, abs=0.1)


def test_labels_that_stop_are_not_trained_on_as_silence(begun, tmp_path, caplog):
    folder, end = begun
    assert crossdiar("prepare", folder, tmp_path / "prepared") == 0 and "long leave long gaps" in caplog.text
    assert open_folder(tmp_path / "prepared").regions == {"long": [(0, end)]}
    for number, (path, as_samples) in enumerate([(folder, False), (folder, True), (tmp_path / "prepared", False)]):
        corpus = open_corpus(path, FeatureConfig(), tmp_path / str(number), as_samples=as_samples)
        assert corpus.labels(Chunk(0, 0, 1200))[1].sum() / 10 == end
    report = adapt(folder, tmp_path / "out", "--method", "finetune")
    assert 60 * report.labelled_minutes == end and min(stretch.start for stretch in report.to_label) == end


def test_labels_that_stop_are_not_tuned_on_as_silence(begun, calls, tmp_path):
    assert crossdiar("tune", "--model", "included", "--dev", begun[0], "--out", tmp_path / "tuned") == 0
    adapt(calls, tmp_path / "adapted", "--dev", begun[0], "--method", "whitening", "--always-keep")
    assert all(read_config(tmp_path / name).provenance.dev_der < 10 for name in ("tuned", "adapted"))


def test_labels_that_are_shifted_or_another_recordings_are_named_and_left_out(calls, tmp_path, capsys):
    turns = reference()
    other = [
        Turn(start, start + 1.1 + number % 5 / 3, "AB"[number % 3 % 2])
        for number, start in enumerate(np.arange(0, 40, 2.7))
    ]
    write_rttm(calls / "ref.rttm", turns | {"one": shifted(turns["one"]), "two": other})
    report = adapt(calls, tmp_path / "out", "--method", "finetune")
    said = capsys.readouterr().out
    assert "labels of one are shifted" in said and "labels of two do not fit" in said
    assert report.labelled_minutes == pytest.approx((turns["three"][-1].end + turns["four"][-1].end) / 60, abs=0.05)


def test_where_no_labels_fit_nothing_is_trained_or_tuned_on_them(calls, tmp_path, capsys):
    write_rttm(calls / "ref.rttm", {name: shifted(turns) for name, turns in reference().items()})
    report = adapt(calls, tmp_path / "out", "--always-keep")
    assert not report.labelled_minutes and not read_config(tmp_path / "out").provenance.target_labels
    for words in ("tune", "--dev"), ("adapt", "--method", "finetune", "--no-tuning", "--set", BRIEF, "--target"):
        capsys.readouterr()
        assert crossdiar(*words, calls, "--model", "included", "--out", tmp_path / words[0]) == 1
        assert "four, one, three, two are shifted" in capsys.readouterr().err


def test_a_model_that_knows_nothing_finds_no_fault_with_true_labels(calls, tmp_path, caplog):
    write_rttm(calls / "ref.rttm", reference())
    save_model(tmp_path / "start", *untrained())
    assert crossdiar("tune", "--model", tmp_path / "start", "--dev", calls, "--out", tmp_path / "out") == 0
    assert "left out" not in caplog.text


def test_the_models_own_rttm_is_recognised_and_a_corrected_one_is_not(calls, tmp_path, capsys):
    assert crossdiar("diarize", calls, "--model", "included") == 0
    (calls / "calls.rttm").write_text(capsys.readouterr().out)
    report = adapt(calls, tmp_path / "out", "--method", "whitening")
    assert "four, one, three, two are a model's own output" in capsys.readouterr().out
    assert not report.labelled_minutes and not report.ders

    turns = open_folder(calls).turns
    turns["one"][0] = turns["one"][0]._replace(end=turns["one"][0].end - 1)
    write_rttm(calls / "calls.rttm", turns)
    assert "labels of four, three, two are" in adapt(calls, tmp_path / "other", "--method", "whitening").warnings[0]


def test_tuning_keeps_a_setting_that_was_given_or_refuses_it(calls, tmp_path, capsys):
    write_rttm(calls / "ref.rttm", reference())
    words = "tune", "--dev", calls, "--set", "linking.distance=3", "--set", "decoding={threshold: 0.99}", "--model"
    assert crossdiar(*words, pretrained.DIARIZATION, "--out", tmp_path / "out") == 0
    saved = read_config(tmp_path / "out")
    assert (saved.linking.distance, saved.decoding.threshold) == (3, 0.99)
    save_model(tmp_path / "start", *untrained())
    assert crossdiar(*words, tmp_path / "start", "--out", tmp_path / "other") == 1
    assert "has no embedding" in capsys.readouterr().err


def test_the_method_settings_mends_the_linking_on_a_few_minutes(calls, tmp_path):
    write_rttm(teacher := tmp_path / "teacher.rttm", reference())
    (tmp_path / "merging.yaml").write_text("linking: {distance: 1.1}")
    words = "--method", "settings", "--teacher", teacher, "--config", tmp_path / "merging.yaml", "--always-keep"
    adapt(calls, tmp_path / "out", *words)
    assert read_config(tmp_path / "out").linking.distance < 1.1
