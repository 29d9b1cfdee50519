"""The included model as users meet it."""

import json
import shutil
import socket
import tracemalloc

import kaldiio
import numpy as np
import pytest
import soundfile
import soxr
import torch

from crossdiar import pretrained
from crossdiar.cli.main import main
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.audio import write_audio
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_rttm
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.scoring.der import diarization_errors
from crossdiar.speakers.embedder import Embedder
from data.samples import save, save_with_ffmpeg
from toys import RATE

TALK = "ABABBAAB"


def der(reference, turns):
    return diarization_errors({"a": reference}, {"a": turns}, collar=0.25)["a"].der


def crossdiar(*words):
    return main([str(word) for word in words])


@pytest.fixture
def talk_file(conversation, tmp_path):
    write_audio(tmp_path / "talk.wav", conversation(TALK).samples, RATE)
    return tmp_path / "talk.wav"


def test_the_models_are_small_and_have_their_cards():
    for folder, megabytes in (pretrained.DIARIZATION, 10), (pretrained.EMBEDDING, 6):
        assert sum(file.stat().st_size for file in folder.rglob("*.safetensors")) <= megabytes * 1e6
        assert "LibriSpeech" in (folder / "README.md").read_text()


@pytest.mark.parametrize("speakers", ["AAAA", TALK, "ABCDBADCACBD"])
def test_it_counts_the_speakers_and_finds_their_turns(included, conversation, speakers):
    talk = conversation(speakers)
    result = included(talk.samples, sample_rate=RATE)
    assert len(result.speakers) == len(set(speakers)) and der(talk.turns, result) < 10


def test_the_included_embedding_tells_voices_apart(conversation):
    talk, embedder = conversation(TALK), Embedder.load()
    first, other, same = (talk.samples[round(start * RATE) : round(end * RATE)] for start, end, _ in talk.turns[:3])
    own, impostor = (embedder.verify(first, each, RATE) for each in (same, other))
    assert own > embedder.extractor.threshold and own > impostor + 0.3


def test_a_speaker_who_returns_after_five_minutes_keeps_their_label(included, conversation):
    result = included((talk := conversation("ABAB" + "B" * 55 + "A")).samples, sample_rate=RATE)
    assert talk.turns[-1].start - talk.turns[2].end > 300
    assert result[0].speaker == result[-1].speaker and len(result.speakers) == 2 and der(talk.turns, result) < 10


def test_a_looped_talk_keeps_its_speakers_and_its_audio_is_never_held(included, conversation, tmp_path):
    """Times are in benchmarks/diarization.py, which goes on to six hours."""
    peaks = []
    for loops in 4, 24:
        write_audio(tmp_path / "a.wav", np.tile(conversation(TALK).samples, loops), RATE)
        tracemalloc.start()
        result = included(tmp_path / "a.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(result.speakers) == 2
    assert peaks[1] - peaks[0] < 20 * conversation(TALK).samples.nbytes / 4


def test_a_file_gives_one_result_alone_again_and_beside_a_longer_one(conversation, talk_file, tmp_path):
    write_audio(tmp_path / "short.wav", conversation(TALK).samples[: 3 * RATE], RATE)
    for name, others in ("alone", []), ("again", []), ("together", [talk_file]):
        outputs = ["-o", tmp_path / f"{name}.rttm", "--posteriors", tmp_path / f"{name}.ark"]
        assert crossdiar("diarize", *others, tmp_path / "short.wav", *outputs) == 0
    alone, together = (kaldiio.load_scp(str(tmp_path / f"{name}.scp"))["short"] for name in ("alone", "together"))
    assert alone.shape == (30, 1) and np.array_equal(alone, together)
    assert (tmp_path / "alone.rttm").read_text() == (tmp_path / "again.rttm").read_text() != ""


def test_threads_change_nothing_and_are_left_as_they_were(included, conversation):
    samples, before = np.tile(conversation(TALK).samples, 8), torch.get_num_threads()
    results = []
    try:
        for threads in 1, 3:
            torch.set_num_threads(threads)
            results.append(included(samples, sample_rate=RATE))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert results[0] == results[1] != []


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_forced_count_is_honoured_with_no_empty_speaker(included, talk_file, count):
    result = included(talk_file, num_speakers=count)
    assert len({turn.speaker for turn in result}) == len(result.speakers) == count
    assert len(included(talk_file, max_speakers=count).speakers) == min(count, 2)


def test_a_count_that_the_audio_cannot_hold_gets_its_reason(included, conversation, caplog):
    assert len(included(conversation(TALK).samples[:RATE], 9, sample_rate=RATE).speakers) < 9
    assert "of the 9 speakers asked for" in caplog.text


def test_a_moved_model_loads_with_no_network_and_names_no_path(included, talk_file, tmp_path, monkeypatch):
    moved = shutil.copytree(pretrained.DIARIZATION, tmp_path / "moved", ignore=shutil.ignore_patterns("*.py*", "*.md"))
    monkeypatch.delattr(socket, "socket")
    assert Diarizer.load(moved, "cpu")(talk_file) == included(talk_file)
    assert {file.suffix for file in moved.rglob("*.*")} == {".yaml", ".safetensors"}
    assert not any("/" in saved.read_text() for saved in moved.rglob("*.yaml"))
    shutil.rmtree(moved / "embedding")
    with pytest.raises(CrossdiarError, match="copy the whole folder"):
        Diarizer.load(moved)


def tones(seconds, on, off, pitches):
    times = np.arange(seconds * RATE) / RATE
    chords = np.array(pitches)[(times // (on + off)).astype(int) % len(pitches)]
    return 0.1 * np.sin(2 * np.pi * chords * times[:, None]).sum(1) * (times % (on + off) < on)


def melody(seconds):
    notes = [[hertz * overtone for overtone in (0.5, 1, 2, 3)] for hertz in (392, 440, 494, 392, 330, 587, 523, 262)]
    return tones(seconds, 0.4, 0, notes) * np.exp(-4 * (np.arange(seconds * RATE) / RATE % 0.4))


@pytest.mark.parametrize(
    "opening",
    [melody(20), tones(18, 2, 4, [(440, 480)]), tones(6, 0.15, 0.1, [(697, 1209), (852, 1477), (941, 1336)])],
    ids=["hold music", "ringing", "keypad"],
)
def test_no_speaker_in_what_plays_before_the_talk(included, conversation, opening):
    opening = opening + np.random.default_rng(0).normal(0, 1e-3, len(opening))
    result = included(np.concatenate([opening, conversation(TALK).samples]), sample_rate=RATE)
    assert result[0].start == pytest.approx(len(opening) / RATE + 0.5, abs=0.4) and len(result.speakers) == 2


@pytest.mark.parametrize("seconds", [0, 0.02, 10])
@pytest.mark.parametrize("level", [0, 0.01])
def test_no_turns_in_silence_or_hiss(included, seconds, level):
    result = included(np.random.default_rng(0).normal(0, level, round(seconds * RATE)), sample_rate=RATE)
    assert result == result.exclusive() == result.speakers == [] and result.seconds == seconds


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *(("a.WAV", subtype) for subtype in ("PCM_U8", "PCM_24", "FLOAT", "ULAW", "GSM610")),
        *[("a.flac", "PCM_16"), ("a.ogg", "VORBIS"), ("a.nist", "ULAW")],
        *[("a.mp3", "libmp3lame"), ("a.opus", "libopus"), ("a.m4a", "aac"), ("a.webm", "libopus"), ("a.mp4", "aac")],
    ],
)
def test_every_format_gives_the_same_turns_within_a_frame(included, conversation, tmp_path, name, codec):
    samples = conversation("ABAB").samples
    if codec.islower():
        save_with_ffmpeg(tmp_path / name, codec, soxr.resample(samples, RATE, 48000), 48000, video=name == "a.mp4")
    else:
        save(tmp_path / name, samples, subtype=codec)
    found, expected = included(tmp_path / name), included(samples, sample_rate=RATE)
    assert [turn.speaker for turn in found] == [turn.speaker for turn in expected] == ["speaker1", "speaker2"] * 2
    np.testing.assert_allclose([turn[:2] for turn in found], [turn[:2] for turn in expected], atol=0.1001)


def test_arrays_of_any_layout_give_the_files_result(included, talk_file):
    samples, expected = soundfile.read(talk_file, dtype="int16")[0], included(talk_file)
    for array in samples, samples / 32768, np.stack([samples] * 2), np.stack([samples] * 2, axis=1):
        assert included(array, sample_rate=RATE) == expected
    with pytest.raises(CrossdiarError, match="needs its sample_rate"):
        included(samples)


@pytest.fixture
def stereo_call(conversation, tmp_path):
    """Each side also holds an echo of the other, 20 dB down and 60 ms late."""
    talk = conversation(TALK)
    sides = np.zeros((len(talk.samples), 2))
    for start, end, speaker in talk.turns:
        sides[round(start * RATE) : round(end * RATE), "AB".index(speaker)] = 1
    sides *= talk.samples[:, None]
    noise = np.random.default_rng(0).normal(0, 3e-4, sides.shape)
    return save(tmp_path / "calls/call.wav", sides + 0.1 * np.roll(sides[:, ::-1], 480, axis=0) + noise)


def test_a_stereo_call_is_mixed_down_unless_its_channels_are_its_speakers(included, conversation, stereo_call):
    reference = conversation(TALK).turns
    assert der(reference, included(stereo_call)) < 10
    assert (
        crossdiar("diarize", stereo_call.parent, "--channels-are-speakers", "-o", stereo_call.parent / "ref.rttm") == 0
    )
    labels = open_folder(stereo_call.parent).turns["call"]
    assert labels[0].speaker == "channel1" and der(reference, labels) < 3


def test_channels_as_speakers_needs_channels(included, talk_file, stereo_call):
    with pytest.raises(CrossdiarError, match=r"talk\.wav: has one channel"):
        included(talk_file, channels_are_speakers=True)
    with pytest.raises(CrossdiarError, match="no channel or count"):
        included(stereo_call, num_speakers=2, channels_are_speakers=True)


def test_json_audacity_and_the_picture_tell_what_the_rttm_does(talk_file, tmp_path, capsys):
    assert crossdiar("diarize", talk_file, "-o", tmp_path / "a.rttm", "--picture", tmp_path / "a.svg") == 0
    assert crossdiar("diarize", talk_file, "-o", tmp_path / "a.json") == 0
    assert crossdiar("diarize", talk_file, "--format", "audacity") == 0
    turns, (recording,) = (
        read_rttm(tmp_path / "a.rttm")["talk"],
        json.loads((tmp_path / "a.json").read_text())["recordings"],
    )
    assert [Turn(each["start"], each["end"], each["speaker"]) for each in recording["turns"]] == turns
    assert all(0.5 < each["confidence"] <= 1 for each in recording["turns"] + recording["exclusive"])
    labels = [line.split("\t") for line in capsys.readouterr().out.splitlines()]
    assert [Turn(float(start), float(end), speaker) for start, end, speaker in labels] == turns
    assert ">speaker2<" in (tmp_path / "a.svg").read_text()


def test_many_recordings_get_a_file_each_inside_the_folder(talk_file, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text(f"../$x$ {talk_file}\nb {talk_file}\n")
    words = ["diarize", tmp_path / "data", "--format", "audacity"]
    assert crossdiar(*words) == 1 and "name a folder" in capsys.readouterr().err
    assert crossdiar(*words, "-o", tmp_path / "out", "--picture", tmp_path / "out") == 0
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"..%2F$x$.txt", "..%2F$x$.png", "b.txt", "b.png"}


def test_settings_apply_and_others_are_refused(talk_file, capsys):
    assert crossdiar("diarize", talk_file, "--set", "linking.distance=9", "--set", "decoding.bridge_seconds=5") == 0
    assert capsys.readouterr().out.count("\n") == 1
    assert crossdiar("diarize", talk_file, "--set", "model.width=8") == 1
