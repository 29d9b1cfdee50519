"""No slip on the command line may cost a user their files."""

import pytest

from crossdiar.data import kaldi
from crossdiar.data.layouts import open_folder
from data.samples import calls, contents, crossdiar, rttm, save, write_files

COMMANDS = ["prepare", "export", "fbank"]


@pytest.fixture
def source(tmp_path):
    return calls(tmp_path / "in")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "name", ["wav.scp", "segments", "rttm", "uem", "feats.scp", "recordings.jsonl.gz", "ref.rttm", "call.mp3"]
)
def test_a_folder_with_a_users_own_data_is_left_alone(tmp_path, source, refusal, command, name):
    before = contents(out := write_files(tmp_path / "mine", **{name: ["precious"]}))
    assert f"holds {name}, which crossdiar did not write" in refusal(command, source, out)
    assert contents(out) == before


@pytest.mark.parametrize("part", ["train", "dev"])
def test_split_leaves_a_users_train_and_dev_alone(tmp_path, source, refusal, part):
    write_files(tmp_path / "data" / part, wav_scp=["a precious.wav"])
    before = contents(tmp_path / "data")
    assert "did not write" in refusal("split", source, tmp_path / "data")
    assert contents(tmp_path / "data") == before


@pytest.mark.parametrize("command", COMMANDS)
def test_the_input_is_not_the_output_even_through_a_link(tmp_path, source, refusal, command):
    assert crossdiar("prepare", source, tmp_path / "data") == 0
    (tmp_path / "link").symlink_to(tmp_path / "data")
    assert "is an input too" in refusal(command, tmp_path / "data", tmp_path / "link")


def test_two_audio_files_are_not_a_source_and_an_output(tmp_path, refusal):
    assert "is a file" in refusal("prepare", save(tmp_path / "a.wav"), save(tmp_path / "b.wav"))


def test_labels_that_a_user_adds_to_our_folder_are_theirs(tmp_path, refusal):
    source = calls(tmp_path / "in", labelled=(), unlabelled="a")
    assert crossdiar("prepare", source, tmp_path / "data") == 0
    write_files(tmp_path / "data", rttm=rttm("a"))
    assert "holds rttm" in refusal("prepare", source, tmp_path / "data")


def test_our_own_output_is_replaced_whole(tmp_path, source):
    assert crossdiar("fbank", source, out := write_files(tmp_path / "out", notes=["mine"])) == 0
    assert crossdiar("prepare", calls(tmp_path / "other", labelled=(), unlabelled="a"), out) == 0
    assert not any((out / name).exists() for name in ("rttm", "uem", "feats.scp", "features.yaml"))
    assert (out / "notes").read_text() == "mine\n"


def test_an_interrupted_command_can_be_run_again(tmp_path, source, monkeypatch):
    def interrupt(path, table):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(kaldi, "write_table", interrupt)
        assert crossdiar("prepare", source, tmp_path / "out") == 130
    assert not (tmp_path / "out/wav.scp").exists()
    assert crossdiar("prepare", source, tmp_path / "out") == 0
    assert open_folder(tmp_path / "out").turns == open_folder(source).turns
