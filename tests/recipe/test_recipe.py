"""run.sh from end to end, on a corpus of a few seconds, in folders with awkward names."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from crossdiar.core.files import take_lock
from crossdiar.models.folder import read_config
from crossdiar.scoring.report.experiment import dev_der
from recipe_support import run_with_jobs_here
from slurm_support import need_slurm
from support import ENV, ROOT, run
from toys import TINY_YAML, write_calls, write_speakers

AWKWARD = "it's a $(touch ran) JOB"


class Recipe:
    """A copy of the checkout, and a user who stands beside their corpus."""

    def __init__(self, path):
        self.checkout, self.home = path / f"{AWKWARD} checkout", path / f"{AWKWARD} home"
        self.checkout.mkdir()
        (self.checkout / "pyscripts").symlink_to(ROOT / "pyscripts")
        for name in "conf", "egs", "local", "steps", "utils":
            shutil.copytree(ROOT / name, self.checkout / name)
        for name in "run.sh", "path.sh", "cmd.sh":
            shutil.copy(ROOT / name, self.checkout)
        write_speakers(self.home / "speech")
        write_speakers(self.home / "other speech", 3)
        write_calls(self.home / "target")
        write_calls(self.home / "my calls", 2, seed=1)
        self.configure()

    def configure(self, more=""):
        (self.home / "tiny.yaml").write_text(TINY_YAML + more)

    def command(self, *options, exp="exp"):
        given = ["--speech", "speech", "--target", "target", "--test", "my calls", "--train-config", "tiny.yaml"]
        return [self.checkout / "egs/custom/run.sh", *given, "--nj", "1", "--exp", exp, *options]

    def __call__(self, *options, exp="exp", check=True, runner=run):
        return runner(*self.command(*options, exp=exp), cwd=self.home, check=check)

    def results(self, exp="exp"):
        return json.loads((self.home / exp / "results.json").read_text())


@pytest.fixture
def recipe(tmp_path):
    yield Recipe(tmp_path)
    assert not list(tmp_path.rglob("ran"))


def test_all_stages_then_only_what_is_out_of_date(recipe):
    options = ["--test-speech", "other speech", "--nj", "2"]
    first = recipe(*options)
    systems = ["one-speaker", "pretrained", "finetuned", "adapted"]
    rows = recipe.results()
    assert [(row["set"], row["system"]) for row in rows] == [
        (s, y) for s in ("source-test", "my_calls") for y in systems
    ]
    assert [row["target_labels"] for row in rows[4:]] == [False, False, True, True]
    assert [row["tuned_on"] for row in rows[3::4]] == ["source-dev", "target-dev"]
    assert all(row["der"] == pytest.approx(row["miss"] + row["false_alarm"] + row["confusion"]) for row in rows)
    assert first.stdout.startswith("Set") and "achieved" in first.stderr and "domain head" in first.stderr
    exp = recipe.home / "exp"
    assert "<svg" in (exp / "report.html").read_text()
    trained, tuned = (
        {line.split()[0] for line in (exp / f"fbank/{name}/feats.scp").open()} for name in ("target", "target-dev")
    )
    assert (len(trained), len(tuned), trained & tuned) == (3, 1, set())

    dev_ders = {name: dev_der(exp / "tuned" / name / "target") for name in systems[1:]}
    best = min(dev_ders, key=dev_ders.get)
    assert (exp / "tuned/best").samefile(exp / "tuned" / best / "target")
    assert first.stderr.endswith(f"which is tuned/{best}/target\n") and (exp / f"diarize/{best}/target/rttm").exists()
    assert {path.parts[-5] for path in exp.glob("models/*/log/tensorboard/*/events.*")} == {*systems[1:]}

    def logs():
        return {
            log.relative_to(exp).parts[0] + "/" + log.parent.parent.name: log.stat().st_mtime_ns
            for log in exp.rglob("log/*.log")
        }

    before = logs()
    assert recipe(*options, "--nj", "3").stdout == first.stdout
    assert logs() == before and recipe.results() == rows

    recipe(*options, "--tag", "strong", "--set", "adaptation.domain_weight=0.5", runner=run_with_jobs_here)
    assert {str(path.relative_to(exp)) for path in exp.glob("models/*@*")} == {"models/adapted@strong"}
    assert all(logs()[name] == stamp for name, stamp in before.items() if name.startswith(("models", "fbank", "plans")))
    assert [(row["system"], row["tags"], row["settings"]) for row in recipe.results()[2:5]] == [
        ("finetuned", ["strong"], {}),
        ("adapted", [], {"adaptation.domain_weight": "0.02"}),
        ("adapted@strong", ["strong"], {"adaptation.domain_weight": "0.5"}),
    ]
    before = logs()

    recipe.configure("scoring: {collar: 0.1}\n")
    refused = recipe(*options, "--stage", "6", check=False)
    assert refused.returncode and not refused.stdout and not (exp / "results.json").exists()
    assert "its scoring settings have changed. Run with --stage 5" in refused.stderr
    assert "collar 0.1 s" in recipe(*options, "--stage", "5", runner=run_with_jobs_here).stdout
    assert {name.partition("/")[0] for name, stamp in logs().items() if stamp != before.get(name)} - {"diarize"} == {
        "tuned",
        "report",
    }

    write_calls(recipe.home / "target", 5)
    refused = recipe(*options, "--stage", "4", check=False)
    assert refused.returncode and "target has changed. Run with --stage 0" in refused.stderr


def test_a_target_with_no_labels_and_stored_training_data(recipe):
    (recipe.home / "target/ref.rttm").unlink()
    recipe("--store", "audio", "--turns", "my calls/ref.rttm", runner=run_with_jobs_here)
    rows = [(row["system"], row["target_labels"], row["tuned_on"]) for row in recipe.results()]
    assert rows == [("one-speaker", False, None), ("pretrained", False, "source-dev"), ("adapted", False, "source-dev")]
    exp = recipe.home / "exp"
    assert (exp / "diarize/adapted/target/rttm").exists()
    assert (
        len(list((exp / "data/train/wav").iterdir()))
        == len((exp / "fbank/train/feats.scp").read_text().splitlines())
        == 24
    )


def kill_tree(root):
    """All at once, as a power cut would. Jobs have sessions of their own."""
    os.killpg(root, signal.SIGSTOP)
    pairs, tree = [list(map(int, line.split())) for line in run("ps", "-Ao", "pid=,ppid=").stdout.splitlines()], {root}
    while children := {child for child, parent in pairs if parent in tree} - tree:
        tree |= children
    for process in tree:
        for kill in os.killpg, os.kill:
            with suppress(ProcessLookupError):
                kill(process, signal.SIGKILL)


def wait_until_unlocked(exp):
    """A killed job keeps its files open until the kernel has freed its memory."""
    deadline = time.monotonic() + 30
    with (exp / ".lock").open("a") as lock:
        while not take_lock(lock.fileno()):
            assert time.monotonic() < deadline, "the lock outlived the run"
            time.sleep(0.01)


def test_run_pl_killed_in_each_stage_gives_the_results_of_slurm(recipe):
    need_slurm()
    exp = recipe.home / "here"
    for stage, half_done in enumerate(
        [
            "banks/speech/part.1.json",
            "data/source-dev/wav/*",
            "fbank/target-dev/feats.1.scp",
            "models/pretrained/checkpoints/*",
            "models/adapted/checkpoints/*",
            "diarize/finetuned/my_calls/rttm.1",
            "report/log/report.args",
        ]
    ):
        command = recipe.command("--nj", "2", exp="here")
        with subprocess.Popen(command, cwd=recipe.home, env=ENV, start_new_session=True) as process:
            while not any(exp.glob(half_done)):
                assert process.poll() is None, f"it ended before stage {stage}"
                time.sleep(0.01)
            kill_tree(process.pid)
        wait_until_unlocked(exp)
        assert not (exp / "results.json").exists()
    recipe("--nj", "2", exp="here")
    assert not list(exp.glob("*/*/**/.part*"))
    recipe("--nj", "2", "--cmd", "slurm.pl", exp="there")
    assert recipe.results("there") == recipe.results("here")
    for model in "pretrained", "finetuned", "adapted":
        here, there = (recipe.home / exp / "models" / model / "model.safetensors" for exp in ("here", "there"))
        assert here.read_bytes() == there.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stop-stag", "2"], "did you mean --stop-stage?"),
        (["--stage", "7"], "--stage is a number from 0 to 6"),
        (["--stage", "3"], "has not been run to its end. Run with --stage 0"),
        (["--noise", "nowhere"], "--noise nowhere: no such file or folder"),
        (["--test", "target"], "is given as --target and as --test"),
        (["--train-config", "misspelt.yaml"], "did you mean training.epochs?"),
        (["--target", "lost"], "2 of 2 recordings could not be used"),
        (["--method", "finetune self-traning"], "did you mean self-training?"),
        (["--set", "adaptation.domain_wieght=1"], "did you mean adaptation.domain_weight?"),
        (["--tag", "lambda1", "--compare", "lamda1"], "has the tag lamda1; did you mean lambda1?"),
        (["--tag", "new", "--stage", "6"], "has the tag new"),
        (["--tag", "../up"], "--tag takes"),
        (["--model", "inclded"], "did you mean included"),
        (["--model", "included", "--speech", "", "--method", "dann"], "needs --speech"),
        (["--method", "finetune", "--labels", "none"], "needs labels"),
        (["--rttm", "theirs=nowhere.rttm"], "nowhere.rttm: No such file"),
        (["--dscore", "speech"], "has no score.py"),
    ],
)
def test_mistakes_stop_it_early_with_no_results(recipe, options, message):
    (recipe.home / "misspelt.yaml").write_text("training: {epoch: 3}\n")
    (recipe.home / "lost").mkdir()
    (recipe.home / "lost/wav.scp").write_text("a /nowhere/a.wav\nb /nowhere/b.wav\n")
    done = recipe(*options, check=False)
    assert done.returncode and message in done.stderr
    assert not done.stdout and not (recipe.home / "exp/results.json").exists()
    assert not (recipe.home / "exp/banks").exists() and (recipe.home / "exp/data").exists() == ("lost" in options)


def test_term_reaches_training_which_saves_and_a_second_run_is_kept_out(recipe):
    (recipe.home / "tiny.yaml").write_text(TINY_YAML.replace("steps_per_epoch: 4", "steps_per_epoch: 100000"))
    log = recipe.home / "exp/models/pretrained/log/pretrain.log"
    with subprocess.Popen(
        recipe.command(), cwd=recipe.home, env=ENV, stderr=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            deadline = time.monotonic() + 300
            while not (log.exists() and "training on" in log.read_text()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            assert "in use by another run" in recipe(check=False).stderr
            process.terminate()
            assert process.wait(60)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)
    assert "run the same command to go on" in log.read_text()
    assert list((log.parents[1] / "checkpoints").iterdir())


def test_the_demo_runs_on_its_own_voices(recipe):
    options = "--train-config", "tiny.yaml", "--nj", "1", "--method", "finetune dann dann-control"
    run_with_jobs_here(recipe.checkout / "run.sh", *options, cwd=recipe.home)
    rows = json.loads((recipe.checkout / "exp/demo/results.json").read_text())
    assert {(row["set"], row["simulated"]) for row in rows} == {("source-test", True), ("target-test", True)}
    assert [row["system"] for row in rows[:5]] == ["one-speaker", "pretrained", "finetuned", "adapted", "control"]
    adapted, control = (read_config(recipe.checkout / "exp/demo/models" / name) for name in ("adapted", "control"))
    assert control.adaptation == adapted.adaptation.model_copy(update={"domain_weight": 0}) != adapted.adaptation
