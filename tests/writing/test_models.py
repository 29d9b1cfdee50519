"""A model stands until the one that replaces it is whole, and copies of users' audio are private and short-lived."""

import errno
import itertools
import os
import shutil
import signal
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from crossdiar import pretrained
from crossdiar.adaptation import run as adaptation
from crossdiar.adaptation.request import Request
from crossdiar.adaptation.target import Target
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_text
from crossdiar.models.folder import read_config
from crossdiar.models.storage import save_model
from crossdiar.training.loop import Trainer
from support import ENV, run
from toys import untrained
from writing_support import crossdiar, visible

LEFT_BY_ANOTHER_RUN = ["adaptation.json", "history.jsonl", "embedding.onnx", "domains/old/model.safetensors"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The temporary folder. `out` holds another model, and a user's notes."""
    monkeypatch.chdir(tmp_path)
    save_model(Path("eend"), *untrained())
    save_model(Path("out"), *untrained("model.kernel=3"))
    for name in *LEFT_BY_ANOTHER_RUN, "notes.txt":
        write_text(Path("out", name), "old")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    return scratch


def ours(scratch):
    return list(scratch.glob("crossdiar-*"))


def bundle(*words):
    return crossdiar("bundle", "--model", "eend", "--embedding", pretrained.EMBEDDING, "--out", "out", *words)


def pretrain(toy, *words):
    return ["pretrain", "--source", toy.calls, "--out", "out", "--config", "small", "--config", toy.yaml, *words]


def test_nothing_of_the_old_model_is_left_but_its_modes_and_the_users_files():
    Path("out/model.safetensors").chmod(0o600)
    assert bundle("--overwrite") == 0
    assert {file.name for file in Path("out").iterdir()} == {
        "config.yaml",
        "model.safetensors",
        "embedding",
        "notes.txt",
    }
    assert stat.S_IMODE(Path("out/model.safetensors").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["config.yaml", "embedding/config.yaml", "embedding", *LEFT_BY_ANOTHER_RUN])
def test_a_file_of_a_models_name_is_kept(toy, capsys, name):
    shutil.rmtree("out")
    write_text(Path("out", name), "mine")
    assert bundle() == crossdiar("adapt", "--target", toy.calls, "--out", "out") == crossdiar(*pretrain(toy)) == 1
    assert capsys.readouterr().err.count(f"holds {name}") == 3 and visible("out") == {Path("out", name): b"mine"}


def test_a_model_that_shares_its_embedding_by_a_link_leaves_that_alone():
    shutil.copytree(pretrained.EMBEDDING, "shared")
    Path("shared/config.yaml").write_text("another")
    Path("out/embedding").symlink_to("../shared")
    before = visible("shared")
    assert bundle("--overwrite") == 0 and visible("shared") == before


def test_a_decline_replaces_a_model_only_when_asked(toy):
    before = visible("out")
    with pytest.raises(CrossdiarError, match="holds another model"):
        adaptation.adapt(Request(toy.calls, Path("out")))
    assert visible("out") == before
    assert not adaptation.adapt(Request(toy.calls, Path("out"), overwrite=True)).adapted
    assert read_config(Path("out")) == read_config(pretrained.DIARIZATION)
    assert not any(Path("out", name).exists() for name in ("history.jsonl", "embedding.onnx", "domains"))


@pytest.mark.parametrize("writes", [0, 1])
@pytest.mark.parametrize("command", ["adapt", "bundle"])
def test_the_old_model_stands_when_the_disk_fills(toy, monkeypatch, capsys, command, writes):
    before, room, original = visible("out"), itertools.count(), Path.write_bytes

    def write_bytes(path, data):
        if path.suffix == ".safetensors" and next(room) == writes:
            original(path, data[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        original(path, data)

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    adapt = ["adapt", "--target", toy.calls, "--out", "out", "--overwrite"]
    assert (crossdiar(*adapt) if command == "adapt" else bundle("--overwrite")) == 1
    assert "out: No space left" in capsys.readouterr().err
    assert visible("out") == before and not [*Path("out").glob(".*model")]


def test_a_kill_at_any_moment_leaves_the_old_model_or_the_new(tmp_path):
    """A copy of the folder just before each change to it is what a kill would leave."""
    old, copies, watching = visible("out"), [], True

    def watched(original):
        def change(*args, **options):
            nonlocal watching
            if watching:
                watching = False
                copies.append(shutil.copytree("out", tmp_path / f"killed{len(copies)}"))
                watching = True
            return original(*args, **options)

        return change

    with pytest.MonkeyPatch.context() as patch:
        for name in "replace", "rename", "unlink", "rmdir":
            patch.setattr(Path, name, watched(getattr(Path, name)))
        assert bundle("--overwrite") == 0
    whole = [{file.relative_to("out"): data for file, data in each.items()} for each in (old, visible("out"))]
    found = []
    for copy in copies:
        read_config(copy)
        found.append(whole.index({file.relative_to(copy): data for file, data in visible(copy).items()}))
    assert found == sorted(found) and found.count(1) > 8 and found[0] == 0


def test_the_old_model_and_its_curves_stand_while_another_is_trained(toy, monkeypatch, scratch):
    before, step = visible("out"), Trainer.step
    words = pretrain(toy, "--overwrite", "--set", "compute.checkpoint_minutes=0")

    def interrupted(self, *args, **options):
        if self.state.step == 2:
            assert [stat.S_IMODE(folder.stat().st_mode) for folder in ours(scratch)] == [0o700]
            raise KeyboardInterrupt
        return step(self, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        assert crossdiar(*words) == 130
    assert visible("out") == before and not ours(scratch) and not [*Path("out").rglob("*.ark")]
    assert crossdiar(*words) == 0 and "loss" in Path("out/history.jsonl").read_text()


def test_a_run_knows_its_own_model_without_checkpoints_and_refuses_anothers_at_once(toy, monkeypatch):
    shutil.rmtree("out")
    assert crossdiar(*pretrain(toy)) == 0
    shutil.rmtree("out/checkpoints")
    assert crossdiar(*pretrain(toy)) == 0
    monkeypatch.setattr(Trainer, "step", None)
    assert crossdiar(*pretrain(toy, "--set", "training.epochs=2")) == 1


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (CrossdiarError, 1)])
def test_adapts_copies_of_the_audio_are_private_and_go_when_it_stops(toy, monkeypatch, scratch, error, status):
    def stop(*_):
        (work,) = ours(scratch)
        assert [*work.rglob("*.wav")] and stat.S_IMODE(work.stat().st_mode) == 0o700
        raise error

    monkeypatch.setattr(Target, "check_labels", stop)
    assert crossdiar("adapt", "--target", toy.calls, "--out", "new") == status
    assert not ours(scratch) and [file.name for file in Path("new").iterdir()] == [".lock"]


@pytest.mark.parametrize(("number", "status", "left"), [(signal.SIGTERM, 143, 0), (signal.SIGKILL, -9, 1)])
def test_copies_go_on_a_signal_or_else_with_the_next_run(toy, scratch, number, status, left):
    script = f"""
import os, sys
from crossdiar.adaptation.target import Target
from crossdiar.cli.main import main
Target.check_labels = lambda *_: os.kill(os.getpid(), {int(number)})
sys.exit(main())"""
    words = ["adapt", "--target", toy.calls, "--out", "new"]
    assert (
        run(sys.executable, "-c", script, *words, check=False, env=ENV | {"TMPDIR": str(scratch)}).returncode == status
    )
    assert len(ours(scratch)) == left and not [*Path("new").rglob("*.wav")]
    assert crossdiar(*words) == 0 and not ours(scratch)
