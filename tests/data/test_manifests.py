import shlex
from dataclasses import replace

import lhotse
import numpy as np
import pytest
from lhotse import CutSet, Recording, RecordingSet, SupervisionSegment, SupervisionSet

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import read_audio
from crossdiar.data.layouts import open_folder
from data.samples import calls, crossdiar, rttm, save, save_manifests, save_with_ffmpeg, talk, write_files

TURNS = [(0.5, 1.25, "ann"), (2, 3.25, "bob")]


@pytest.fixture
def recording(tmp_path):
    return Recording.from_file(save(tmp_path / "a.wav"))


def supervise(turns):
    return [SupervisionSegment(f"s{start}", "a", start, end - start, speaker=who) for start, end, who in turns]


def test_recordings_and_supervisions(tmp_path, recording):
    path = save_manifests(tmp_path / "in", [recording], supervise(TURNS), "corpus_{}_dev.jsonl.gz")
    for folder in (open_folder(path), open_folder(path / "corpus_recordings_dev.jsonl.gz")):
        assert (folder.audio, folder.turns) == ({"a": tmp_path / "a.wav"}, {"a": TURNS})


def test_one_of_several_manifests_must_be_named(tmp_path, recording):
    for part in ("dev", "test"):
        save_manifests(tmp_path / "in", [recording], [], f"{{}}_{part}.jsonl")
    with pytest.raises(CrossdiarError, match=r"name one of recordings_dev\.jsonl, recordings_test\.jsonl"):
        open_folder(tmp_path / "in")


def test_cuts_label_only_the_time_they_cover(tmp_path, recording):
    (cut,) = CutSet.from_manifests(RecordingSet([recording]), SupervisionSet(supervise(TURNS)))
    windows = [cut.truncate(offset=offset, duration=1) for offset in (2, 1)]
    CutSet(windows).to_file(tmp_path / "cuts.jsonl.gz")
    folder = open_folder(tmp_path / "cuts.jsonl.gz")
    assert (folder.turns, folder.regions) == ({"a": TURNS}, {"a": [(1, 3)]})


@pytest.mark.parametrize("speakers", [(None, None), ("ann", None), ("a", "a")])
def test_supervisions_that_do_not_say_who_are_not_labels(tmp_path, recording, speakers):
    turns = [(start, end, who) for (start, end, _), who in zip(TURNS, speakers, strict=True)]
    assert open_folder(save_manifests(tmp_path / "in", [recording], supervise(turns))).turns == {}


def test_a_supervision_of_the_whole_recording_only_names_its_speaker(tmp_path, recording):
    folder = open_folder(save_manifests(tmp_path / "in", [recording], supervise([(0, 4, "ann")])))
    assert (folder.turns, folder.speakers) == ({}, {"a": "ann"})


def test_a_file_for_each_channel_is_mixed_down(tmp_path):
    sides = [talk([(0.5, 1.3)]), talk([(2, 3.2)])]
    files = [save(tmp_path / f"it's side {channel}.wav", side) for channel, side in enumerate(sides)]
    sources = [lhotse.AudioSource("file", [channel], str(file)) for channel, file in enumerate(files)]
    folder = open_folder(save_manifests(tmp_path / "in", [Recording("a", sources, 8000, 32000, 4)], []))
    np.testing.assert_allclose(read_audio(folder.audio["a"])[0], np.mean(sides, 0), atol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda one: [one.perturb_speed(1.1)], "has the transform Speed"),
        (lambda one: [replace(one, id="a b"), replace(one, id="a_b")], "'a b' and 'a_b' would have the same id"),
        (lambda one: [Recording("a", [lhotse.AudioSource("url", [0], "x")], 8000, 8, 0.001)], "type url"),
    ],
)
def test_recordings_that_cannot_be_used(tmp_path, recording, change, message):
    with pytest.raises(CrossdiarError, match=message):
        open_folder(save_manifests(tmp_path / "in", change(recording), []))


@pytest.mark.parametrize("name", ["recordings.jsonl", "recordings.jsonl.gz", "cuts.jsonl"])
def test_a_file_that_is_no_manifest(tmp_path, name):
    with pytest.raises(CrossdiarError, match="not a lhotse manifest"):
        open_folder(write_files(tmp_path, **{name: ['{"title": "x"}']}))


def test_lhotse_loads_the_audio_that_we_export(tmp_path):
    audio = tmp_path / "it's $mine"
    files = {
        "plain": save(audio / "plain.flac", rate=16000),
        "stereo": save(audio / "stereo.wav", np.stack([talk(), talk(hertz=330)], 1)),
        "gsm": save(audio / "gsm.wav", subtype="GSM610"),
        "aac": save_with_ffmpeg(audio / "aac.m4a", "aac", talk(rate=44100), 44100),
    }
    pipe = f"true; cat {shlex.quote(str(files['stereo']))}"
    wav_scp = [*(f"{name} {file}" for name, file in files.items()), f"pipe {pipe} |"]
    source = write_files(tmp_path / "data", wav_scp=wav_scp, rttm=rttm("plain", [(1, 4.005, "A")]))
    assert crossdiar("export", source, tmp_path / "out", "--allow-commands") == 0

    recordings = lhotse.load_manifest(tmp_path / "out" / "recordings.jsonl.gz")
    lhotse.validate_recordings_and_supervisions(
        recordings, lhotse.load_manifest(tmp_path / "out/supervisions.jsonl.gz")
    )
    for name, ours in {**files, "pipe": files["stereo"]}.items():
        np.testing.assert_allclose(recordings[name].load_audio(), [read_audio(ours)[0]], atol=1e-4)


def test_labels_and_regions_come_back(tmp_path):
    source = write_files(calls(tmp_path / "in", "a", "b"), **{"a.uem": ["a 1 0.25 3.5"]})
    assert crossdiar("export", source, tmp_path / "out") == 0
    folder = open_folder(tmp_path / "out")
    assert list(folder.audio) == ["a", "b"]
    assert (folder.turns, folder.regions) == ({"a": [(0.5, 1.3, "a-A"), (2, 3.2, "a-B")]}, {"a": [(0.25, 3.5)]})


def test_unlabelled_audio_comes_back(tmp_path):
    assert crossdiar("export", calls(tmp_path / "in", (), "a"), tmp_path / "out") == 0
    assert open_folder(tmp_path / "out").audio == {"a": tmp_path / "in/a.wav"}


def test_folders_of_speakers_come_back(tmp_path):
    for file in ("ann/1.wav", "bob/2.wav"):
        save(tmp_path / "in" / file)
    assert crossdiar("export", tmp_path / "in", tmp_path / "out") == 0
    assert open_folder(tmp_path / "out").speakers == {"1": "ann", "2": "bob"}
