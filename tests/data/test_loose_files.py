"""Folders of audio files, with RTTM and UEM files or without."""

import os
from pathlib import Path

import numpy as np
import pytest

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.layouts import open_folder, open_recordings
from data.samples import assert_valid_for_kaldi, calls, crossdiar, rows, rttm, save, write_files

TURNS = [(0.5, 1.3, "A"), (2.0, 3.2, "B")]


@pytest.fixture
def source(tmp_path):
    return tmp_path / "it's a $corpus"


@pytest.fixture
def prepared(source, tmp_path):
    def run(*options):
        assert crossdiar("prepare", source, tmp_path / "out", *options) == 0
        assert_valid_for_kaldi(tmp_path / "out")
        return open_folder(tmp_path / "out")

    return run


def test_audio_with_an_rttm(source, prepared):
    calls(source)
    folder = prepared()
    assert folder.audio == {"a": source / "a.wav", "b": source / "b.wav"}
    assert folder.turns == {"a": TURNS, "b": TURNS}
    assert folder.regions == {"a": [(0, 4)], "b": [(0, 4)]}
    assert folder.durations == {"a": 4, "b": 4}
    assert [row[0] for row in rows(folder.path / "spk2utt")] == ["a-A", "a-B", "b-A", "b-B"]
    assert not folder.shared_speaker_ids


def test_audio_with_no_labels(source, prepared, refusal, tmp_path):
    calls(source, labelled=(), unlabelled="ab")
    assert prepared().labelled_regions() == {}
    assert "has no labels" in refusal("prepare", source, tmp_path / "dev", "--need-labels")


def test_partly_labelled_audio(source, prepared, caplog):
    calls(source, labelled="a", unlabelled="b")
    folder = prepared()
    assert (list(folder.audio), folder.labelled_regions()) == (["a", "b"], {"a": [(0, 4)]})
    assert "no labels for b" in caplog.text


def test_labels_in_a_folder_of_their_own_a_file_each(source, prepared):
    for name in "ab":
        save(source / "audio" / f"{name}.WAV")
        write_files(source / "labels", **{f"{name}.RTTM": rttm(name)})
    assert prepared().turns == {"a": TURNS, "b": TURNS}


def test_a_uem_is_clipped_and_decides_what_is_labelled(source, prepared, caplog):
    write_files(calls(source, "ab", "c"), **{"all.uem": ["a 1 1 9", "c 1 0 2"]})
    assert prepared().labelled_regions() == {"a": [(1, 4)], "c": [(0, 2)]}
    assert "no labels for b" in caplog.text and "lists c with no turns" in caplog.text


def test_a_uem_in_milliseconds_is_refused(source, refusal, tmp_path):
    write_files(calls(source, "a"), **{"all.uem": ["a 1 500 3200"]})
    assert "a: its UEM starts at 500 s" in refusal("prepare", source, tmp_path / "out")


def test_turns_far_past_the_audio_are_clipped_with_a_warning(source, prepared, caplog):
    write_files(calls(source, "a"), **{"ref.rttm": rttm("a", [(1, 60, "A")])})
    assert prepared().turns == {"a": [(1, 4, "A")]}
    assert "turns of a run far past the audio" in caplog.text


def test_a_systems_output_does_not_join_the_reference(source):
    write_files(calls(source), **{"copy.rttm": rttm("a")})
    assert open_folder(source).turns["a"] == TURNS
    write_files(source, **{"system.rttm": rttm("a", [(0, 4, "speaker1")])})
    with pytest.raises(CrossdiarError, match=r"copy\.rttm and .*system\.rttm label a differently"):
        open_folder(source)


def test_a_folder_prepared_inside_the_source_is_not_read_as_labels(source):
    assert crossdiar("prepare", calls(source, "a"), source / "data") == 0
    write_files(source, **{"ref.rttm": rttm("a", [(1, 2, "C")])})
    assert crossdiar("prepare", source, source / "data") == 0
    assert open_folder(source / "data").turns == {"a": [(1, 2, "C")]}


def test_labels_for_other_audio_show_both_sets_of_ids(source):
    write_files(calls(source), **{"ref.rttm": rttm("a.wav")})
    with pytest.raises(CrossdiarError, match=r"labels for a\.wav but no such audio; its recordings are a, b"):
        open_folder(source)


def test_five_speakers_are_found_before_training(source, prepared, caplog):
    crowd = [(index / 2, index / 2 + 0.4, speaker) for index, speaker in enumerate("ABCDE")]
    write_files(calls(source), **{"ref.rttm": rttm("a", crowd) + rttm("b")})
    assert prepared().turns["a"] == crowd
    assert "more speakers than the model's 2 in a (5). Training keeps the 2 who talk most" in caplog.text
    caplog.clear()
    prepared("--set", "model.num_speakers=5")
    assert "more speakers" not in caplog.text


def test_every_unreadable_file_is_named_and_nothing_is_written(source, refusal, tmp_path):
    calls(source, unlabelled=[f"extra{index}" for index in range(70)])
    for name in ("a", "extra69"):
        (source / f"{name}.wav").write_text("not audio")
    message = refusal("prepare", source, tmp_path / "out")
    assert "2 of 72 recordings" in message and "a.wav" in message and "extra69.wav" in message
    assert not (tmp_path / "out").exists()


def test_a_file_of_no_samples_is_left_out(source, prepared, caplog):
    save(calls(source) / "empty.wav", np.zeros(0))
    assert list(prepared().audio) == ["a", "b"]
    assert "left out empty" in caplog.text


def test_clutter_is_ignored_and_links_are_followed_once(source, tmp_path):
    write_files(calls(source), **{"._a.wav": ["x"], "notes.txt": ["x"], "recordings.json": ["{}"]})
    (source / "more").symlink_to(save(tmp_path / "elsewhere" / "c.wav").parent)
    (source / "loop").symlink_to(source)
    assert list(open_folder(source).audio) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        (["team call.wav", "café.v2.flac"], {"team_call", "café.v2"}),
        (["a/x.wav", "b/x.wav", "b/y.wav"], {"a-x", "b-x", "b-y"}),
    ],
)
def test_ids(source, prepared, files, ids):
    for file in files:
        save(source / file)
    assert prepared().audio.keys() == ids


@pytest.mark.parametrize("files", [("team call.wav", "team_call.wav"), ("x.flac", "x.wav")])
def test_files_that_would_share_an_id_are_both_named(source, files):
    for file in files:
        save(source / file)
    with pytest.raises(CrossdiarError, match=f"{files[0]} and .*{files[1]} would both"):
        open_folder(source)


def test_a_name_that_is_not_utf8():
    with pytest.raises(CrossdiarError, match="not UTF-8; rename"):
        open_recordings([Path(os.fsdecode(b"caf\xe9.wav"))])


def test_a_folder_with_nothing_to_read(tmp_path):
    with pytest.raises(CrossdiarError, match="found no recordings"):
        open_folder(tmp_path)
    with pytest.raises(CrossdiarError, match="no such file or folder"):
        open_folder(tmp_path / "gone")
