"""`crossdiar adapt` as users meet it, from the included model and for a few steps."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import crossdiar
from adapting import BRIEF, CALLS, adapt, reference, same_model
from crossdiar import pretrained
from crossdiar.adaptation import contest, excerpts, run
from crossdiar.adaptation.report import read_report
from crossdiar.cli.main import main
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import locked, write_lines
from crossdiar.core.turns import Turn
from crossdiar.data.audacity import audacity_lines
from crossdiar.data.audio import write_audio
from crossdiar.data.rttm import write_rttm
from crossdiar.fingerprints import fingerprint
from crossdiar.models.folder import load_model, read_config, save_with_embedding
from crossdiar.models.storage import save_model
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.scoring.der import diarization_errors
from crossdiar.simulation.generated import generate_noise, generate_sound
from crossdiar.simulation.responses import band_pass
from crossdiar.training.loop import Trainer
from talks import talk
from toys import RATE, untrained, write_calls


def test_without_labels_both_networks_change_and_the_input_does_not(calls, tmp_path, capsys):
    marks = fingerprint(calls), fingerprint(pretrained.DIARIZATION)
    with ThreadPoolExecutor() as pool:  # as in a server, where signals cannot be caught
        report = pool.submit(adapt, calls, out := tmp_path / "mine", "--always-keep").result()
    assert (fingerprint(calls), fingerprint(pretrained.DIARIZATION)) == marks
    assert report.adapted and not report.check.collapsed and not report.ders
    assert report.label_free_der == report.standings[-1].der and report.standings[-1].interval
    assert read_config(out).provenance.method == "matched+self-training+whitening"
    assert read_config(out).linking.distance > read_config(pretrained.DIARIZATION).linking.distance
    assert not torch.equal(load_model(out)[0].head.weight, load_model(pretrained.DIARIZATION)[0].head.weight)
    assert len(Diarizer.load(out)(calls / "one.wav").speakers) == 2
    assert {stretch.recording for stretch in report.to_label} == set(CALLS)
    assert not (out / run.WORK).exists()

    said = capsys.readouterr().out
    assert "centred the embedding" in said and "worth labelling" in said
    written = (out / "model.safetensors").stat().st_mtime_ns
    adapt(calls, out, "--always-keep")
    assert capsys.readouterr().out == said and (out / "model.safetensors").stat().st_mtime_ns == written


def sounds(generate):
    return [np.tile(0.3 * generate(np.random.default_rng(seed), RATE), 4) for seed in range(6)]


@pytest.mark.parametrize(
    "recordings",
    [
        pytest.param(lambda: [np.zeros(200 * RATE)], id="silence"),
        pytest.param(lambda: sounds(generate_noise), id="noise"),
        pytest.param(lambda: sounds(generate_sound), id="music and tones"),
        pytest.param(lambda: [talk("ABAB").samples], id="one short file"),
        pytest.param(lambda: [np.zeros(0), np.zeros(100)], id="no audio"),
    ],
)
def test_it_declines_where_there_is_too_little_speech(recordings, tmp_path, capsys):
    for number, samples in enumerate(recordings()):
        write_audio(tmp_path / "audio" / f"{number}.wav", samples, RATE)
    report = adapt(tmp_path / "audio", tmp_path / "out")
    assert not report.adapted and "clear speech" in report.reason
    assert capsys.readouterr().out.startswith("Declined")
    assert same_model(tmp_path / "out", pretrained.DIARIZATION)


@pytest.mark.parametrize(
    "setting", ["adaptation.learning_rate=3", "adaptation.learning_rate=1e30", "linking.distance=9"]
)
def test_a_collapse_gives_back_the_starting_model(calls, tmp_path, setting):
    report = adapt(calls, tmp_path / "out", "--set", setting)
    assert not report.adapted and "collapsed" in report.reason
    assert same_model(tmp_path / "out", pretrained.DIARIZATION)


def test_no_gain_gives_back_the_starting_model(calls, tmp_path):
    report = adapt(calls, tmp_path / "out", "--method", "self-training", "--set", "adaptation.learning_rate=1e-12")
    assert not report.adapted and "no sure gain" in report.reason
    assert same_model(tmp_path / "out", pretrained.DIARIZATION)


def test_hidden_labels_change_nothing_but_the_report(calls, tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "FEWEST_EXCERPTS", len(CALLS))  # so that both scorings are of whole calls
    adapt(calls, tmp_path / "bare", "--always-keep")
    write_rttm(calls / "ref.rttm", reference(pad=0.8))
    report = adapt(calls, tmp_path / "hidden", "--always-keep", "--labels", "none", "--dev", calls)
    assert same_model(tmp_path / "bare", tmp_path / "hidden")
    assert report.check == read_report(tmp_path / "bare").check
    assert [scores.decides for scores in report.ders] == [False, False]
    assert report.ders[0].before == pytest.approx(report.ders[1].before, abs=0.1)


def test_rttm_and_audacity_labels_are_learnt_alike(calls, tmp_path):
    """These labels run on through the pauses, which the starting model leaves out."""
    turns = {name: [Turn(round(a, 3), round(b, 3), who) for a, b, who in own] for name, own in reference(0.9).items()}
    write_rttm(calls / "ref.rttm", turns)
    report = adapt(calls, tmp_path / "rttm", "--set", "adaptation={steps_per_epoch: 12, learning_rate: 0.002}")
    assert report.adapted and report.ders[0].decides and report.ders[0].after < report.ders[0].before
    assert read_config(tmp_path / "rttm").provenance.tuned_on == "the labels" and not report.to_label
    (calls / "ref.rttm").unlink()
    for name, own in turns.items():
        write_lines(calls / f"{name}.txt", audacity_lines(own))
    assert adapt(calls, tmp_path / "text", "--method", "finetune").ders[0].before == report.ders[0].before


def test_a_student_that_is_taught_without_labels_is_truly_better_and_is_kept(calls, tmp_path):
    """The student begins as the included model with outputs so low that it misses much of the speech."""
    network, saved = load_model(pretrained.DIARIZATION)
    network.head.bias.data -= 4
    save_with_embedding(tmp_path / "poor", network, saved, pretrained.EMBEDDING)
    settings = [BRIEF, "adaptation={steps_per_epoch: 16, learning_rate: 0.001}"]
    out, student = str(tmp_path / "out"), str(tmp_path / "poor")
    report = crossdiar.adapt(str(calls), out, model="included", student=student, settings=settings)
    assert report.passed and report.kept == "student" and "teacher" in [each.name for each in report.standings]
    new = talk("BDBDDBBD")
    results = (Diarizer.load(model)(new.samples, sample_rate=RATE) for model in (student, out))
    before, after = (diarization_errors({"": new.turns}, {"": own}, collar=0.25)[""].der for own in results)
    assert after < before / 2


def test_a_domain_that_is_adapted_again_keeps_the_better_model(calls, tmp_path):
    adapt(calls, one := tmp_path / "one", "--method", "adapters", "--always-keep")
    report = adapt(calls, two := tmp_path / "two", "--model", one, "--set", "adaptation.learning_rate=0.3")
    assert not report.adapted and same_model(one / "domains/my_calls", two / "domains/my_calls")
    assert report.label_free_der < report.standings[-1].der


def test_where_tuning_alone_helps_a_domain_gets_only_the_settings(calls, tmp_path):
    """This start's threshold is far too high, and training is too slow to change anything."""
    write_rttm(calls / "ref.rttm", reference())
    network, saved = load_model(pretrained.DIARIZATION)
    saved = saved.model_copy(update={"decoding": saved.decoding.model_copy(update={"threshold": 0.999})})
    save_with_embedding(tmp_path / "strict", network, saved, pretrained.EMBEDDING)
    words = "--model", tmp_path / "strict", "--method", "finetune+adapters", "--set", "adaptation.learning_rate=1e-12"
    report = adapt(calls, out := tmp_path / "out", *words)
    assert report.passed and report.kept == "tuned" and report.ders[0].after < report.ders[0].before
    assert Diarizer.load(out, domain="my_calls").stages.config.decoding.threshold < 0.9


def test_a_wrong_count_of_speakers_does_not_mislead_the_judge(calls, tmp_path):
    counts = {"plain": [], "wrong": ["--num-speakers", 1]}
    plain, wrong = (adapt(calls, tmp_path / name, "--method", "self-training", *own) for name, own in counts.items())
    assert plain.standings[0].der == wrong.standings[0].der


def test_a_teachers_method_can_go_without_tuning(calls, tmp_path):
    write_rttm(calls / "ref.rttm", reference(pad=0.9))
    report = adapt(calls, tmp_path / "out", "--method", "matched", "--no-tuning")
    saved = read_config(tmp_path / "out")
    assert report.adapted and not report.standings and saved.provenance.method == "matched"
    assert saved.decoding == read_config(pretrained.DIARIZATION).decoding


def test_another_diarizer_can_teach(calls, tmp_path, capsys):
    write_rttm(teacher := tmp_path / "other.rttm", reference(pad=0.9))
    report = adapt(calls, tmp_path / "out", "--teacher", teacher, "--always-keep")
    provenance = read_config(tmp_path / "out").provenance
    assert report.adapted and provenance.tuned_on == "the teacher" and not provenance.target_labels
    write_rttm(teacher, {"elsewhere": talk("AB").turns})
    adapt(calls, tmp_path / "out", "--teacher", teacher, status=1)
    assert "has turns for elsewhere" in capsys.readouterr().err
    write_rttm(calls / "other.rttm", reference())
    adapt(calls, tmp_path / "out", "--teacher", calls / "other.rttm", status=1)
    assert "would be taken for the target's labels" in capsys.readouterr().err


def test_a_killed_run_goes_on_to_the_same_model(calls, tmp_path, monkeypatch, caplog):
    words = ["--always-keep", "--set", "compute.checkpoint_minutes=0"]
    adapt(calls, tmp_path / "whole", *words)
    step = Trainer.step

    def interrupted(self, *args, **options):
        if self.state.step == 2:
            raise KeyboardInterrupt
        return step(self, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        adapt(calls, tmp_path / "broken", *words, status=130)
    adapt(calls, tmp_path / "broken", *words)
    assert "going on from step 2" in caplog.text and same_model(tmp_path / "whole", tmp_path / "broken")


def test_the_time_limit_cuts_training_short(calls, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(contest, "AUDIO_FOR_A_MINUTE", 1e9)
    adapt(calls, tmp_path / "out", "--max-minutes", "0.001", "--set", "adaptation.steps_per_epoch=100000")
    assert "the time is up at step 1 of 100000" in caplog.text


def test_each_domain_has_its_own_adapters_and_the_source_keeps_its_results(calls, tmp_path, capsys):
    for name, speakers in CALLS.items():
        samples = talk(speakers).samples
        dull = np.convolve(samples + np.random.default_rng(0).normal(0, 0.02, len(samples)), band_pass(0, 1500, RATE))
        write_audio(tmp_path / "dull" / f"{name}.wav", dull, RATE)
    adapt(tmp_path / "dull", one := tmp_path / "one", "--method", "adapters", "--always-keep")
    adapt(calls, two := tmp_path / "two", "--model", one, "--domain", "clear", "--always-keep")
    assert read_config(two).domains == ["clear", "dull"] and same_model(one / "domains/dull", two / "domains/dull")
    assert all(name.startswith("adapters.") for name in load_file(two / "domains/dull/model.safetensors"))

    def posteriors(model, file, **options):
        return Diarizer.load(model, **options)(file).posteriors

    clear, dull = calls / "one.wav", tmp_path / "dull" / "one.wav"
    assert np.array_equal(posteriors(one, clear), posteriors("included", clear))
    assert np.array_equal(posteriors(two, dull, domain="source"), posteriors("included", dull))
    assert not np.array_equal(posteriors(two, dull), posteriors("included", dull))
    assert [Diarizer.load(two).segment(file).domain for file in (clear, dull)] == ["clear", "dull"]

    write_rttm(calls / "ref.rttm", reference())
    assert main(["tune", "--model", str(two), "--dev", str(calls), "--out", str(tmp_path / "tuned")]) == 0
    assert same_model(two / "domains/clear", tmp_path / "tuned/domains/clear")
    assert main(["diarize", str(clear), "--model", str(two), "--domain", "other"]) == 1
    assert "has no domain other, only source, clear, dull" in capsys.readouterr().err


def test_a_domains_name_cannot_lead_out_of_the_folder(calls, tmp_path):
    adapt(calls, tmp_path / "out", "--method", "adapters", "--domain", "../../x", status=1)
    shutil.copytree(pretrained.DIARIZATION, model := tmp_path / "model")
    (model / "config.yaml").write_text((model / "config.yaml").read_text().replace("domains: []", "domains: [../x]"))
    with pytest.raises(CrossdiarError, match="cannot name a domain"):
        Diarizer.load(model)


def test_the_source_serves_dann_and_matched_simulation(calls, toy, tmp_path):
    words = ["--method", "dann+matched+settings", "--source", toy.plans, "--num-speakers", 2, "--always-keep"]
    adapt(calls, out := tmp_path / "out", *words)
    assert read_config(out).provenance.method == "dann+matched"
    assert json.loads((out / "history.jsonl").read_text().splitlines()[-1])["domain_accuracy"] > 0


def test_a_model_with_no_embedding_is_tuned_on_a_dev_set(toy, tmp_path):
    save_model(tmp_path / "start", *untrained())
    words = ["--model", tmp_path / "start", "--method", "dann", "--source", toy.plans]
    words += ["--dev", write_calls(tmp_path / "dev", seed=1)]
    adapt(toy.calls, tmp_path / "out", *words, "--always-keep")
    assert read_config(tmp_path / "out").provenance.tuned_on == "dev"


def test_clips_too_short_to_check_are_declined(tmp_path):
    for number, clip in enumerate(np.array_split(talk("ABABBAAB" * 3).samples, 40)):
        write_audio(tmp_path / "clips" / f"{number}.wav", clip, RATE)
    assert not adapt(tmp_path / "clips", tmp_path / "out").adapted


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--method", "dann"], "--source"),
        (["--method", "finetune"], "needs target labels"),
        (["--method", "self-train"], "did you mean self-training?"),
        (["--method", "whitening+adapters"], "need something to learn from"),
        (["--domain", "calls"], "--method adapters"),
        (["--no-tuning", "--method", "finetune", "--num-speakers", "2"], "takes no teacher"),
    ],
)
def test_options_that_cannot_work_are_refused(calls, tmp_path, capsys, words, complaint):
    adapt(calls, tmp_path / "out", *words, status=1)
    assert complaint in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_it_writes_neither_over_its_inputs_nor_beside_another_run(calls, tmp_path, capsys):
    save_with_embedding(
        model := tmp_path / "models" / "mine", *load_model(pretrained.DIARIZATION), pretrained.EMBEDDING
    )
    for out in calls, model, model / "embedding", model.parent:
        adapt(calls, out, "--model", model, status=1)
    assert same_model(model, pretrained.DIARIZATION)
    with locked(tmp_path / "out"):
        adapt(calls, tmp_path / "out", status=1)
    assert "another run is writing here" in capsys.readouterr().err
