"""A data folder's commands run only when allowed, and entries that just read a file need no shell."""

import io
import shlex
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from lhotse import AudioSource, Recording, RecordingSet

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import read_audio
from crossdiar.data.checks import checked
from crossdiar.data.commands import allow_commands
from crossdiar.data.layouts import open_folder
from crossdiar.pretrained import DIARIZATION
from data.samples import RATE, crossdiar, save, save_manifests, talk, write_files
from support import ROOT, need_program, run


@pytest.fixture(autouse=True)
def beside_a_call(tmp_path, monkeypatch):
    need_program("sox")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(ROOT / "tests/corpora/stand_ins"), prepend=":")
    save(tmp_path / "a.wav")
    save(tmp_path / "it's a $call.sph", np.stack([talk(hertz=330), talk()], 1), format="NIST")


def folder_with(command, tmp_path, layout="kaldi"):
    if layout == "kaldi":
        return write_files(tmp_path / "data", wav_scp=[f"a {command} |"], **{".written": ["wav.scp"]})
    return save_manifests(
        tmp_path / "data", [Recording("a", [AudioSource("command", [0], command)], RATE, 32000, 4)], []
    )


@pytest.mark.parametrize("layout", ["kaldi", "lhotse"])
def test_a_command_is_shown_and_runs_only_with_the_option(layout, tmp_path, refusal):
    words = ["diarize", folder_with("touch ran; cat a.wav", tmp_path, layout), "--model", DIARIZATION]
    message = refusal(*words)
    assert "`touch ran; cat a.wav`" in message and "--allow-commands" in message and not (tmp_path / "ran").exists()
    assert crossdiar(*words, "--allow-commands") == 0 and (tmp_path / "ran").exists()


def test_in_python_the_permission_is_for_the_folders_opened_with_it(tmp_path):
    path = folder_with("cat a.wav", tmp_path)
    with allow_commands():
        trusted = open_folder(path)
    assert checked(trusted).durations == {"a": 4}
    with pytest.raises(CrossdiarError, match="did not run the shell command"):
        checked(open_folder(path))


@pytest.mark.parametrize(
    "command",
    [
        "crossdiar wav a.wav; touch ran",
        "crossdiar wav $(touch ran)",
        'crossdiar wav "`touch ran`"',
        "crossdiar wav a.wav >ran",
        "crossdiar diarize a.wav -o ran",
        "(touch ran) | crossdiar wav /dev/stdin",
        "(crossdiar wav a.wav); (touch ran) | crossdiar wav /dev/stdin",
        "sph2pipe -f wav a.sph ran",
        "sph2pipe a.sph -p ran",
        "sph2pipe '-f wav' a.sph",
        "X=1 sph2pipe -f wav a.sph",
    ],
)
def test_an_entry_that_does_more_than_read_is_refused(command, tmp_path, refusal):
    assert "--allow-commands" in refusal("prepare", folder_with(command, tmp_path), tmp_path / "out")
    assert not (tmp_path / "ran").exists()


CALL = shlex.quote("it's a $call.sph")


@pytest.mark.parametrize(
    "command",
    [
        f"crossdiar wav --channel 2 {CALL}",
        "crossdiar wav a.wav a.wav",
        f"sph2pipe -f wav -p -c 2 {CALL}",
        f"data/sph2pipe -f wav -p -c 2 {CALL}",
        f"(sph2pipe -f wav -p -c 2 {CALL}) | crossdiar wav /dev/stdin",
    ],
)
def test_plain_entries_need_no_option_and_run_no_program_of_the_folders(command, tmp_path):
    path = write_files(folder_with(command, tmp_path), sph2pipe=["#!/bin/sh", "touch ran"])
    (path / "sph2pipe").chmod(0o755)
    np.testing.assert_allclose(read_audio(open_folder(path).audio["a"])[0], talk(), atol=1e-4)
    assert not (tmp_path / "ran").exists()


def test_a_file_whose_name_ends_as_a_command_does_stays_a_file(tmp_path):
    save(tmp_path / "in" / "x; touch ran |", format="WAV")
    assert crossdiar("prepare", "in", "data") == crossdiar("prepare", "data", "again", "--allow-commands") == 0
    assert not (tmp_path / "ran").exists()


def test_a_manifests_name_is_never_run(tmp_path):
    RecordingSet([Recording.from_file(tmp_path / "a.wav")]).to_file(tmp_path / "pipe:touch ran; recordings.jsonl")
    assert list(open_folder(Path()).audio) == ["a"] and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("first", ["cat long.wav", "crossdiar wav long.wav"])
def test_a_pipe_may_stop_reading(first, tmp_path):
    save(tmp_path / "long.wav", talk(seconds=100))
    with allow_commands():
        folder = open_folder(folder_with(f"{first} | sox -t wav - -t wav - trim 0 2", tmp_path))
    assert checked(folder).durations == {"a": 2}


def test_the_recipes_steps_allow_commands(tmp_path):
    assert crossdiar("configure", "config.yaml") == 0
    run(
        ROOT / "steps/prepare.sh",
        tmp_path / "config.yaml",
        folder_with(f"cat {tmp_path}/a.wav", tmp_path),
        tmp_path / "out",
        cwd=ROOT,
    )
    assert open_folder(tmp_path / "out").durations == {"a": 4}


def test_wav_holds_only_a_block_in_memory(tmp_path, capfdbinary):
    samples = np.tile(2 * talk(noise=0.2), 500)
    save(tmp_path / "long.wav", samples, subtype="FLOAT")
    tracemalloc.start()
    assert crossdiar("wav", "long.wav") == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 2
    written, _ = soundfile.read(io.BytesIO(capfdbinary.readouterr().out), dtype="float32")
    assert np.abs(written - samples / np.abs(samples).max()).max() < 1e-4
