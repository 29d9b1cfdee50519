"""Data folders as people and other tools leave them."""

import kaldiio
import numpy as np
import pytest
from lhotse import CutSet, MonoCut, Recording, RecordingSet, SupervisionSegment, SupervisionSet

from crossdiar.data.audio import read_audio, to_int16
from crossdiar.data.layouts import open_folder
from crossdiar.data.utterances import open_utterances
from crossdiar.fingerprints import fingerprint
from crossdiar.pretrained import DIARIZATION
from crossdiar.simulation import packing
from data.samples import RATE, calls, contents, crossdiar, rttm, save, save_with_ffmpeg, talk, write_files
from support import need_program, run

SIDES = np.stack([talk([(0.5, 1.3)]), talk([(2, 3.2)], hertz=330)], 1)


def prepared(source, tmp_path):
    assert crossdiar("prepare", source, tmp_path / "out") == 0
    return open_folder(tmp_path / "out")


def test_any_ending_that_decodes_is_read_and_other_files_are_not(tmp_path, caplog):
    need_program("sox")
    source = write_files(tmp_path / "in", **{"NOTES": ["call back"], "app.ts": ["let a = 1"], "empty.dat": []})
    run("sox", save(tmp_path / "a.wav"), source / "a.gsm")
    save(source / "c.rec", format="FLAC")
    save_with_ffmpeg(source / "b.ts", "mp2", talk(rate=48000), 48000)
    save_with_ffmpeg(source / "mute.nut", None, None, None, video=True)
    (source / "scan.pgm").write_bytes(b"P5 8 8 255\n" + bytes(64))
    for seed in range(20):
        (source / f"{seed}.bin").write_bytes(np.random.default_rng(seed).bytes(50_000))
    (source / "line.pcm").write_bytes(to_int16(talk()).tobytes())
    assert prepared(source, tmp_path).durations == pytest.approx({"a": 4, "b": 4, "c": 4}, abs=0.05)
    assert "line.pcm: with no header" in caplog.text


@pytest.mark.parametrize(("file", "name"), [("#12 call.wav", "_12_call"), (";x.wav", "_x"), (" .wav", "_")])
def test_ids_survive_every_file(file, name, tmp_path):
    save(tmp_path / "in" / file)
    folder = prepared(write_files(tmp_path / "in", **{"ref.rttm": rttm(name)}), tmp_path)
    assert list(folder.audio) == list(folder.turns) == list(folder.regions) == [name]


def test_an_id_in_a_wav_scp_is_no_comment_in_the_uem(tmp_path):
    source = write_files(tmp_path / "in", wav_scp=[f"#1 {save(tmp_path / 'a.wav')}"], rttm=rttm("#1"))
    assert prepared(source, tmp_path).regions == {"#1": [(0, 4)]}


def test_a_cut_of_one_channel_is_that_channel(tmp_path):
    recording = Recording.from_file(save(tmp_path / "a.wav", SIDES))
    CutSet([cut := MonoCut("cut", 0, 4, 1, recording=recording)]).to_file(tmp_path / "cuts.jsonl")
    for folder in open_folder(tmp_path / "cuts.jsonl"), prepared(tmp_path / "cuts.jsonl", tmp_path / "new"):
        np.testing.assert_array_equal(read_audio(folder.audio["a"])[0], cut.load_audio()[0])


@pytest.mark.parametrize("name", ["audio.jsonl", "all.jsonl.gz", "cuts.jsonl"])
def test_a_manifest_is_known_by_its_content(name, tmp_path):
    source = write_files(tmp_path / "in", **{"notes.jsonl": ['{"id": 1}']})
    RecordingSet([Recording.from_file(save(tmp_path / "a.wav"))]).to_file(source / name)
    SupervisionSet([SupervisionSegment("s", "a", 1, 2, speaker="ann")]).to_file(source / "who.jsonl")
    for folder in open_folder(source), open_folder(source / name):
        assert (folder.audio, folder.turns) == ({"a": tmp_path / "a.wav"}, {"a": [(1, 3, "ann")]})


def test_entries_of_an_archive(tmp_path):
    audio = {"a": to_int16(talk()), "b": to_int16(talk(seconds=2, hertz=330))}
    entries = {name: (RATE, samples) for name, samples in audio.items()}
    kaldiio.save_ark(str(tmp_path / "wav.ark"), entries, scp=str(write_files(tmp_path / "in") / "wav.scp"))
    folder = prepared(tmp_path / "in", tmp_path)
    for name, samples in audio.items():
        np.testing.assert_array_equal(to_int16(read_audio(folder.audio[name])[0]), samples)


def test_a_fifth_column_of_segments_is_the_channel_from_0(tmp_path):
    tables = {"segments": ["u1 a 0.5 1.3 0", "u2 a 2 3.2 1", "u3 b 2 3.2 1"], "utt2spk": ["u1 ann", "u2 bob", "u3 bob"]}
    path = save(tmp_path / "a.wav", SIDES, subtype="FLOAT")
    source = write_files(tmp_path / "in", wav_scp=[f"a {path}", f"b {path}"], **tables)
    folder = open_folder(source)
    assert folder.microphones["a"] == {"ann": (path, 1), "bob": (path, 2)}
    np.testing.assert_array_equal(read_audio(folder.audio["b"])[0], SIDES[:, 1])
    np.testing.assert_array_equal(open_utterances(source).audio["u2"].read(RATE), SIDES[16000:25600, 1])


def test_pack_names_every_bad_file_and_packs_no_good_one_twice(tmp_path, refusal, monkeypatch):
    files = [save(tmp_path / "in" / speaker / f"{speaker}.wav", talk(hertz=150 + ord(speaker))) for speaker in "abcd"]
    for file in files[::2]:
        file.write_text("not audio")
    message = refusal("pack", "speech", tmp_path / "in", tmp_path / "bank")
    assert "a.wav: not audio" in message and "c.wav: not audio" in message and "holds the other 2" in message
    read = []
    monkeypatch.setattr(packing, "read_audio", lambda file, *rest: read.append(file) or read_audio(file, *rest))
    for file in files[::2]:
        save(file)
    assert crossdiar("pack", "speech", tmp_path / "in", tmp_path / "bank") == 0 and read == files[::2]
    assert crossdiar("pack", "speech", tmp_path / "in", tmp_path / "fresh") == 0
    for name in "part.1.pcm", "part.1.npy", "part.1.json":
        assert (tmp_path / "bank" / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes()
    whole = contents(tmp_path / "bank")
    files[0].write_text("not audio")
    assert refusal("pack", "speech", tmp_path / "in", tmp_path / "bank") and contents(tmp_path / "bank") == whole


@pytest.mark.parametrize("labels", [{"ref.rttm": ["oops"]}, {"ref.rttm": rttm("other")}, {"all.uem": ["a 1 x"]}])
@pytest.mark.parametrize("kaldi", [True, False])
def test_faulty_labels_stop_only_what_needs_them(labels, kaldi, tmp_path, refusal):
    source = write_files(calls(tmp_path / "in", (), "a"), **labels)
    if kaldi:
        write_files(source, wav_scp=[f"a {source}/a.wav"])
    assert crossdiar("diarize", source, "--model", DIARIZATION) == 0
    assert crossdiar("pack", "noise", source, tmp_path / "bank") == 0
    assert list(open_utterances(source).audio) == ["a"]
    assert refusal("prepare", source, tmp_path / "out")


@pytest.mark.parametrize("titles", [("Welcome", "Budget", "Questions"), ("Introduction", "The budget")])
def test_chapter_titles_are_no_speakers(titles, tmp_path, caplog):
    lines = [f"{start}.0\t{start + 1}.0\t{title}" for start, title in enumerate(titles)]
    assert open_folder(write_files(calls(tmp_path, (), "a"), **{"a.txt": lines})).turns == {}
    assert "a.txt: its labels are not used" in caplog.text and "chapter titles" in caplog.text


def test_audacity_times_as_minutes_and_seconds(tmp_path):
    lines = ["0:01\t00:02.5\tAnn", "1:02,25\t1:00:00\tBob"]
    folder = open_folder(write_files(calls(tmp_path, (), "a"), **{"a.txt": lines}))
    assert folder.turns == {"a": [(1, 2.5, "Ann"), (62.25, 3600, "Bob")]}


@pytest.mark.parametrize("name", ["log", "q", "checkpoints"])
def test_a_step_runs_again_when_an_input_in_a_folder_of_any_name_changes(name, tmp_path, capsys):
    save(tmp_path / "in" / name / "a.wav")
    for action in "start", "finish":
        assert crossdiar("record", action, tmp_path / "step", "--inputs", tmp_path / "in") == 0
    before = fingerprint(tmp_path / "step")
    write_files(tmp_path / "step" / name, notes=["a step's own log is no input of the next"])
    save(tmp_path / "in" / name / "a.wav", talk(seconds=2))
    assert crossdiar("record", "check", tmp_path / "step", "--inputs", tmp_path / "in") == 0
    assert "in has changed" in capsys.readouterr().out and fingerprint(tmp_path / "step") == before
