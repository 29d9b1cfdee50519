"""`crossdiar stream` on pipes and files."""

import json
import os
import signal
import subprocess
import sys
from itertools import count
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest

from crossdiar.cli import stream
from crossdiar.cli.main import main
from crossdiar.data import clock
from crossdiar.data.audio import encode, to_int16
from crossdiar.data.live import read_live
from support import ENV, need_program
from talks import talk
from toys import RATE

MODEL = ("--model", "included", "--device", "cpu")


@pytest.fixture
def raw():
    return to_int16(talk("AB").samples).astype("<i2").tobytes()


@pytest.fixture
def piped(tmp_path, capsys):
    """Runs the command on a named pipe that gets the bytes in parts of an odd size."""
    os.mkfifo(path := tmp_path / "talk")

    def write(data):
        with path.open("wb", buffering=0) as pipe:
            pipe.writelines(data[first : first + 333] for first in range(0, len(data), 333))

    def run(data, *options):
        Thread(target=write, args=(data,), daemon=True).start()
        return main(["stream", str(path), *MODEL, *options]), *capsys.readouterr()

    return run


def start(raw, seconds):
    """The command with its input left open, as a stalled pipe is."""
    command = [sys.executable, "-m", "crossdiar", "stream", "-", "--rate", str(RATE), "--format", "json", *MODEL]
    process = subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, env=ENV, bufsize=0)
    process.stdin.write(raw[: round(2 * seconds * RATE)])
    return process


def test_samples_containers_and_files_give_the_same_turns(piped, raw, tmp_path, capsys):
    status, rttm, _ = piped(raw + b"\0", "--rate", str(RATE))
    assert status == 0 and {line.split()[7] for line in rttm.splitlines()} == {"speaker1", "speaker2"}
    wav = encode(talk("AB").samples, RATE)
    assert piped(wav)[1] == piped(encode(talk("AB").samples, RATE, "flac"), "--rate", "44100")[1] == rttm
    for name, data, options in ("talk.wav", wav, []), ("talk.raw", raw, ["--rate", str(RATE)]):
        (tmp_path / name).write_bytes(data)
        assert main(["stream", str(tmp_path / name), *MODEL, *options]) == 0 and capsys.readouterr().out == rttm


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # the writer's broken pipe
def test_samples_with_no_rate_and_an_empty_pipe_are_errors(piped, raw):
    status, output, errors = piped(b"")
    assert (status, output) == (1, "") and "before any audio" in errors
    status, output, errors = piped(raw)
    assert (status, output) == (1, "") and "--rate" in errors


def test_turns_come_while_the_pipe_stalls_and_ctrl_c_lets_the_last_one_out(raw):
    with start(raw, 3) as process:
        early = [json.loads(process.stdout.readline()) for _ in range(2)]
        assert [(row["end"], row["speaker"]) for row in early] == [(1, "speaker1"), (2, "speaker1")]
        process.send_signal(signal.SIGINT)
        assert list(map(json.loads, process.stdout)) == [{"start": 2, "end": 3, "speaker": "speaker1"}]
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_a_reader_may_go_away(raw):
    with start(raw, 2) as process:
        assert process.stdout.readline()
        process.stdout.close()
        process.stdin.write(raw[4 * RATE : 8 * RATE])
        assert (process.wait(60), process.stderr.read()) == (1, b"")


def test_it_says_when_it_falls_behind_and_drops_nothing(piped, raw, monkeypatch, caplog):
    ticks = count()
    monkeypatch.setattr(stream, "time", SimpleNamespace(monotonic=lambda: 0))
    usual = piped(raw, "--rate", str(RATE))[1]
    assert "behind" not in caplog.text
    monkeypatch.setattr(stream, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    assert piped(raw, "--rate", str(RATE))[1] == usual
    assert "behind the audio" in caplog.text and len(caplog.records) < 10


@pytest.mark.parametrize("form", ["wav -ac 2 -ar 44100", "mp3", "ogg -c:a libopus", "webm", "adts", "mpegts"])
def test_a_container_is_decoded_before_it_ends(form):
    need_program("ffmpeg")
    wav = encode(talk("AB").samples, RATE)
    command = f"ffmpeg -v error -i - -f {form} -".split()
    data = subprocess.run(command, input=wav, capture_output=True, check=True).stdout
    with subprocess.Popen(["cat"], stdin=-1, stdout=-1, bufsize=0) as pipe:
        Thread(target=pipe.stdin.write, args=(data,), daemon=True).start()
        blocks, seconds = read_live(pipe.stdout.fileno(), "the pipe"), 0
        while seconds < len(talk("AB").samples) / RATE - 1:  # the pipe stays open
            block, rate = next(blocks)
            seconds += len(block) / rate
        pipe.kill()
    assert block.ndim == 1 and seconds > 5


def test_a_stream_has_no_limit_of_length(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "MAX_HOURS", 1 / 3600)
    (path := tmp_path / "long.wav").write_bytes(encode(np.zeros(5 * RATE, "f4"), RATE))
    with path.open("rb") as file:
        assert sum(len(block) for block, _ in read_live(file.fileno(), "long")) == 5 * RATE
