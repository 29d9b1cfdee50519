"""What an output's name may lead to: an input, a user's file, a link, a device or a pipe."""

import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from crossdiar.core.files import atomic_path
from crossdiar.data import kaldi
from crossdiar.data.audio import write_audio
from crossdiar.data.embedding_files import read_embeddings
from crossdiar.pipeline.diarizer import Diarizer
from data.samples import calls, rttm, save, write_files
from support import run
from talks import talk
from toys import RATE
from writing_support import crossdiar, visible


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """`call.wav` has speech, and `in` is a folder with labels."""
    monkeypatch.chdir(tmp_path)
    write_audio(Path("call.wav"), talk("AB").samples, RATE)
    calls(Path("in"))


@pytest.fixture
def turns(capsys):
    assert crossdiar("diarize", "call.wav") == 0
    text = capsys.readouterr().out
    assert text.startswith("SPEAKER call")
    return text


@pytest.fixture
def refused_at_once(monkeypatch, capsys):
    def refuse(*words):
        before = visible(".")
        with monkeypatch.context() as patch:
            patch.setattr(Diarizer, "load", None)
            assert crossdiar("diarize", *words) == 1
        assert visible(".") == before
        return capsys.readouterr().err

    return refuse


@pytest.mark.parametrize("output", ["in/ref.rttm", "in/../in/ref.rttm", "soft.rttm", "hard.rttm", "linked/ref.rttm"])
def test_an_input_is_replaced_only_when_asked(refused_at_once, output):
    Path("soft.rttm").symlink_to("in/ref.rttm")
    Path("hard.rttm").hardlink_to("in/ref.rttm")
    Path("linked").symlink_to("in")
    assert "is an input too" in refused_at_once("in", "-o", output)
    assert crossdiar("diarize", "in", "-o", output, "--overwrite") == 0
    assert " A " not in Path(output).read_text()


@pytest.mark.parametrize("entry", ["{}", "crossdiar wav '{}' |"])
def test_a_wav_scp_and_the_audio_that_it_names_are_inputs(refused_at_once, entry):
    audio = save(Path("far away/take 1.dat"), format="WAV").absolute()
    write_files(Path("data"), wav_scp=[f"a {entry.format(audio)}"])
    for output in "data/wav.scp", audio:
        assert "is an input too" in refused_at_once("data", "-o", output)


def test_the_audio_that_a_manifest_names_is_an_input(refused_at_once):
    write_files(Path("data"), wav_scp=[f"a {(audio := save(Path('take.dat'), format='WAV').absolute())}"])
    assert crossdiar("export", "data", "manifests") == 0
    assert "is an input too" in refused_at_once("manifests", "-o", audio)


def test_an_argument_file_a_config_and_a_models_file_are_kept(refused_at_once, capsys):
    Path("words").write_text("diarize\ncall.wav\n-o\nwords\n")
    assert crossdiar("@words") == 1 and "is an input too" in capsys.readouterr().err
    assert crossdiar("configure", "my.yaml") == 0
    assert crossdiar("configure", "my.yaml", "--config", "my.yaml", "--set", "training.epochs=3") == 1
    write_files(Path("model"), **{"config.yaml": ["format: 1"], "model.safetensors": ["weights"]})
    assert "is part of a model" in refused_at_once("call.wav", "-o", "model/config.yaml")


def test_a_users_text_beside_the_labels_is_kept(refused_at_once):
    write_files(Path("labels"), **{"call.txt": ["what was said"]})
    assert "call.txt: would be replaced" in refused_at_once("call.wav", "--format", "audacity", "-o", "labels")


def test_a_corrected_draft_is_kept_and_costs_the_others_nothing(capsys):
    words = ["diarize", "call.wav", "in/a.wav", "--format", "audacity", "-o", "labels"]
    write_files(Path("labels"), **{"a.txt": ["0.5\t1.0\tspeaker1"]})
    assert crossdiar(*words) == 1 and "a.txt: would be replaced" in capsys.readouterr().err
    assert (
        Path("labels/a.txt").read_text() == "0.5\t1.0\tspeaker1\n" and "speaker1" in Path("labels/call.txt").read_text()
    )


def test_the_same_result_may_be_written_into_the_input_folder_again():
    Path("mine").mkdir()
    Path("call.wav").rename("mine/call.wav")
    for _ in range(2):
        assert crossdiar("diarize", "mine", "-o", "mine/found.rttm") == 0


def test_two_outputs_cannot_share_a_name(refused_at_once):
    assert "two outputs" in refused_at_once("call.wav", "-o", "x.scp", "--posteriors", "x.ark")


@pytest.mark.parametrize(
    ("name", "start"), [("x.srt", "1\n00:00:0"), ("x.VTT", "WEBVTT"), ("x.csv", "recording,"), ("x.txt", "speaker1 (")]
)
def test_the_ending_chooses_the_format(name, start):
    assert crossdiar("diarize", "call.wav", "-o", name) == 0
    assert Path(name).read_text().startswith(start)


def test_a_transcript_is_neither_dropped_nor_replaced(refused_at_once):
    Path("call.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    assert "has no words" in refused_at_once("call.wav", "--transcript", "call.srt", "-o", "x.rttm")
    assert "is an input too" in refused_at_once("call.wav", "--transcript", "call.srt", "-o", "call.srt")


def test_a_run_in_which_recordings_fail_keeps_a_fuller_result(turns, caplog):
    words = "diarize", "call.wav", "other.wav", "-o", "out.rttm", "--posteriors", "out.ark"
    write_audio(Path("other.wav"), talk("AB").samples, RATE)
    assert crossdiar(*words) == 0
    Path("other.wav").write_text("damaged")
    before = visible(".")
    assert crossdiar(*words) == 1 and "out.rttm is kept" in caplog.text
    assert before.items() <= visible(".").items()
    assert Path("out.rttm.partial").read_text() == turns and Path("out.partial.scp").exists()
    assert crossdiar(*words, "--overwrite") == 1 and Path("out.rttm").read_text() == turns


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(turns, exists):
    write_files(Path("elsewhere"), **{"real": ["old"]} if exists else {})
    Path("out.rttm").symlink_to("elsewhere/real")
    assert crossdiar("diarize", "call.wav", "-o", "out.rttm") == 0
    assert Path("out.rttm").is_symlink() and Path("elsewhere/real").read_text() == turns


def test_a_fifo_is_written_through(turns):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(Path("pipe").read_text)
        assert crossdiar("diarize", "call.wav", "-o", "pipe") == 0
    assert read.result() == turns and Path("pipe").is_fifo()


def test_a_device_is_written_through(turns):
    terminal, device = os.openpty()
    assert crossdiar("diarize", "call.wav", "-o", name := os.ttyname(device)) == 0
    assert Path(name).is_char_device() and os.read(terminal, 12) == b"SPEAKER call"
    os.close(terminal)
    os.close(device)


def test_a_shells_pipe_and_an_open_file_are_written_through(turns):
    Path("log").write_text("earlier\n")
    script = "crossdiar diarize call.wav -o >(cat) --picture /dev/fd/3 3>picture --posteriors /dev/fd/4 4>>log | cat"
    assert run("bash", "-c", script).stdout == turns
    assert Path("picture").read_bytes()[1:4] == b"PNG" and Path("log").read_bytes().startswith(b"earlier\ncall \0BFM")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_files_mode_is_kept_and_its_new_content_is_never_more_open(turns, mode):
    Path("out.rttm").touch()
    Path("out.rttm").chmod(mode)
    assert crossdiar("diarize", "call.wav", "-o", "out.rttm") == 0
    assert Path("out.rttm").read_text() == turns and stat.S_IMODE(Path("out.rttm").stat().st_mode) == mode
    with atomic_path(Path("out.rttm")) as scratch:
        assert not stat.S_IMODE(scratch.stat().st_mode) & ~mode


@pytest.mark.parametrize("name", ["x.ark", "x.npy"])
def test_embeddings_are_replaced_with_their_own_index(name):
    for source in "in", "call.wav":
        assert crossdiar("embed", source, "--assume-speech", "-o", name) == 0
    assert [*read_embeddings(Path(name))] == ["call"]


def test_jobs_are_not_joined_while_one_is_missing(capsys):
    assert crossdiar("embed", "in", "-o", "x.ark", "--assume-speech", "--job", "1/2") == 0
    assert crossdiar("embed", "in", "-o", "x.ark", "--join", 2) == 1
    assert "x.2.ark: not found" in capsys.readouterr().err and Path("x.1.ark").exists()


def test_an_output_folder_may_lie_in_the_input_and_be_written_again():
    assert crossdiar("prepare", "in", "in/prepared") == 0
    write_files(Path("in"), **{"ref.rttm": rttm("a")})
    assert crossdiar("prepare", "in", "in/prepared") == 0
    assert "SPEAKER b" not in Path("in/prepared/rttm").read_text()


def test_what_crossdiar_wrote_in_a_named_folder_is_replaced():
    found = []
    for seed in 1, 2:
        assert crossdiar("generate", "rooms", "rooms", "--count", 1, "--seed", seed) == 0
        found.append(visible("rooms"))
    assert found[0] != found[1]


def test_a_data_folder_whose_list_has_no_checksums_is_still_ours():
    assert crossdiar("prepare", "in", "data") == 0
    Path("data/.written").write_text("".join(f"{file.name}\n" for file in visible("data")))
    assert crossdiar("prepare", calls(Path("other"), labelled="c"), "data") == 0


def test_a_data_folder_stands_when_the_disk_fills(monkeypatch):
    def write_table(path, table):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    assert crossdiar("prepare", "in", "data") == 0
    before = visible("data")
    monkeypatch.setattr(kaldi, "write_table", write_table)
    assert crossdiar("prepare", calls(Path("other"), labelled="c"), "data") == 1
    assert visible("data") == before and not list(Path("data").glob(".part*"))
