import os
import shlex

import pytest

from crossdiar.cli.main import main
from crossdiar.fingerprints import fingerprint


@pytest.fixture
def step(tmp_path, capsys):
    """Runs `crossdiar record`, and returns the reason that it prints."""
    (tmp_path / "input").write_text("a")
    (tmp_path / "config.yaml").write_text("used: {a: 1}\nunused: 1\n")

    def record(action):
        words = ["--config", tmp_path / "config.yaml", "--sections", "used.a", "--inputs", tmp_path / "input"]
        assert main(["record", action, str(tmp_path / "out"), *map(str, words)]) == 0
        return capsys.readouterr().out.strip()

    assert record("start") == record("check") == "it has not been run to its end"
    (tmp_path / "out" / "result").write_text("1")
    record("finish")
    return record


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("input", "a", ""),
        ("config.yaml", "used: {a: 1}\nunused: 2\n", ""),
        ("input", "b", "input has changed"),
        ("config.yaml", "used: {a: 2}\n", "used.a settings have changed"),
        ("out/result", "2", "result is changed or gone"),
    ],
)
def test_what_makes_a_step_out_of_date(step, tmp_path, file, text, reason):
    (tmp_path / file).write_text(text)
    assert (printed := step("check")).endswith(reason) and bool(printed) == bool(reason)


def test_running_again_removes_the_steps_own_files_alone(step, tmp_path):
    (tmp_path / "out" / "notes").write_text("mine")
    for text in "bc":
        (tmp_path / "input").write_text(text)
        assert step("start")
        assert [file.name for file in (tmp_path / "out").glob("[!.]*")] == ["notes"]
        (tmp_path / "out" / "result").write_text(text)
        step("finish")


def test_a_folder_of_someone_elses_files_is_refused(tmp_path, capsys):
    (tmp_path / "thesis.tex").write_text("mine")
    assert main(["record", "start", str(tmp_path)]) == main(["configure", str(tmp_path / "thesis.tex")]) == 1
    assert "did not write" in capsys.readouterr().err and (tmp_path / "thesis.tex").read_text() == "mine"


@pytest.mark.parametrize("entry", [str, lambda path: f"sox {shlex.quote(str(path))} -t wav - |"], ids=["path", "pipe"])
def test_audio_that_a_wav_scp_names_is_part_of_the_input(tmp_path, entry):
    (audio := tmp_path / "it's here.wav").write_bytes(b"1")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "wav.scp").write_text(f"a {entry(audio)}\n")
    before = fingerprint(tmp_path / "data")
    os.utime(audio, (1, 1))
    assert fingerprint(tmp_path / "data") != before
