import shlex

import pytest

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.checks import checked
from crossdiar.data.layouts import open_folder
from data.samples import assert_valid_for_kaldi, crossdiar, rows, rttm, save, write_files
from support import need_program

SEGMENTS = ["u1 a 0.5 1.3", "u2 a 2 3.2", "u3 b 1 2"]
UTT2SPK = ["u1 ann", "u2 bob", "u3 ann"]
TURNS = {"a": [(0.5, 1.3, "ann"), (2, 3.2, "bob")], "b": [(1, 2, "ann")]}


@pytest.fixture
def kaldi(tmp_path):
    def make(**tables):
        wav_scp = [f"{name} {save(tmp_path / 'my audio' / f'{name}.wav')}" for name in "ab"]
        return write_files(tmp_path / "data", **{"wav_scp": wav_scp, **tables})

    return make


def prepare(source, *options):
    out = source.with_name(f"{source.name}-out")
    assert crossdiar("prepare", source, out, *options) == 0
    assert_valid_for_kaldi(out)
    return open_folder(out)


def test_eend_segments_are_labels_and_keep_their_speakers(kaldi):
    folder = prepare(kaldi(segments=SEGMENTS, utt2spk=UTT2SPK))
    assert folder.turns == TURNS and folder.shared_speaker_ids
    assert rows(folder.path / "reco2num_spk") == [["a", "2"], ["b", "1"]]
    assert prepare(folder.path).turns == TURNS
    (folder.path / "rttm").unlink()
    assert open_folder(folder.path).turns == TURNS


@pytest.mark.parametrize("name", ["rttm", "fullref.rttm"])
def test_an_rttm_wins(kaldi, name):
    folder = prepare(kaldi(segments=SEGMENTS, utt2spk=UTT2SPK, **{name: rttm("a", [(1, 2, "X")])}))
    assert folder.turns == {"a": [(1, 2, "X")]} and not folder.shared_speaker_ids


@pytest.mark.parametrize(
    "tables",
    [
        {"utt2spk": ["u1 a", "u2 a", "u3 b"]},
        {"utt2spk": ["u1 u1", "u2 u2", "u3 u3"]},
        {"utt2spk": ["u1 spk-a", "u2 spk-a", "u3 spk-b"], "reco2num_spk": ["a 2", "b 2"]},
        {
            "segments": [f"u{index} a {index / 10} {index / 10 + 0.1}" for index in range(30)],
            "utt2spk": [f"u{index} s{index}" for index in range(30)],
        },
        {"segments": ["u1 a 0 -1", "u2 b 0 4"], "utt2spk": ["u1 ann", "u2 bob"], "reco2dur": ["a 4", "b 4"]},
        {},
    ],
    ids=["recording", "segment", "too few speakers", "numbered segments", "whole recordings", "no utt2spk"],
)
def test_speech_regions_are_never_labels(kaldi, tables):
    source = kaldi(**{"segments": SEGMENTS, **tables})
    assert open_folder(source).turns == prepare(source).turns == {}


def test_the_filler_for_an_unlabelled_recording_is_no_label(kaldi):
    folder = prepare(kaldi(rttm=rttm("a")))
    (folder.path / "rttm").unlink()
    assert list(open_folder(folder.path).turns) == ["a"]


@pytest.mark.parametrize("speakers", [["ann", "bob"], ["bob", "ann"]])
def test_speakers_of_whole_recordings_survive_in_any_order(kaldi, speakers):
    folder = prepare(kaldi(utt2spk=[f"a {speakers[0]}", f"b {speakers[1]}"]))
    assert (folder.speakers, folder.turns) == (dict(zip("ab", speakers, strict=True)), {})


@pytest.mark.parametrize("speakers", [("1", "1-2"), ("A", "A+"), ("Zoë", "adam")])
def test_awkward_speaker_ids_still_sort_as_kaldi_wants(kaldi, speakers):
    folder = prepare(kaldi(segments=SEGMENTS, utt2spk=[f"u1 {speakers[0]}", f"u2 {speakers[1]}", "u3 other"]))
    assert tuple(turn.speaker for turn in folder.turns["a"]) == speakers


def test_a_turn_too_short_to_write_leaves_no_empty_segment(kaldi):
    assert prepare(kaldi(rttm=rttm("a", [(1, 1.0002, "A"), (2, 3, "B")]))).turns == {"a": [(2, 3, "B")]}


@pytest.mark.parametrize("end", ["4.005", "-1", "-1.00"])
def test_a_segment_is_clipped_or_read_to_the_end(kaldi, end, caplog):
    assert prepare(kaldi(segments=[f"u1 a 1 {end}"], utt2spk=UTT2SPK)).turns == {"a": [(1, 4, "ann")]}
    assert "far past" not in caplog.text


def test_a_segment_that_starts_after_the_end_is_refused_by_name(kaldi, refusal, tmp_path):
    source = kaldi(segments=["u1 a 4.5 5", "u2 a 1 2"], utt2spk=UTT2SPK)
    assert "a: segment u1 starts at 4.5 s, after the audio ends" in refusal("prepare", source, tmp_path / "out")


def test_segments_that_are_cut_short(kaldi, caplog):
    assert open_folder(kaldi(segments=SEGMENTS[:2], utt2spk=UTT2SPK)).turns == {"a": TURNS["a"]}
    assert "lacks u3, which utt2spk lists" in caplog.text


def test_a_stale_reco2dur_is_not_believed(kaldi):
    folder = prepare(kaldi(rttm=rttm("a"), reco2dur=["a 1", "b 99"]))
    assert (folder.durations, folder.regions) == ({"a": 4, "b": 4}, {"a": [(0, 4)]})


def test_sox_pipes_that_work_warn_and_fail(kaldi, tmp_path, refusal):
    need_program("sox")
    audio = shlex.quote(str(tmp_path / "my audio" / "a.wav"))
    pipes = [f"works sox {audio} -r 16k -t wav - |", f"warns sox {audio} -t wav - vol 30|"]
    assert prepare(kaldi(wav_scp=pipes), "--allow-commands").durations == {"warns": 4, "works": 4}
    source = kaldi(wav_scp=[*pipes, "fails sox gone.wav -t wav - | cat |"])
    message = refusal("prepare", source, tmp_path / "out", "--allow-commands")
    assert "1 of 3 recordings" in message and "fails: " in message and "can't open input file `gone.wav'" in message


def test_a_file_name_is_never_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "audio" / "$(touch ran); `touch ran` |.wav")
    assert list(checked(prepare(tmp_path / "audio")).durations.values()) == [4]
    assert not (tmp_path / "ran").exists()


def test_relative_paths_start_at_the_recipe_that_made_the_folder(kaldi, tmp_path):
    assert open_folder(kaldi(wav_scp=["a my audio/a.wav"])).audio == {"a": tmp_path / "my audio" / "a.wav"}


def test_tables_as_windows_saves_them(kaldi):
    source = kaldi(segments=SEGMENTS, utt2spk=UTT2SPK, reco2dur=["a 4", "b 4"])
    clean = open_folder(source)
    for table in source.iterdir():
        lines = [line.replace(" ", "\t", 1) + " " for line in reversed(table.read_text().splitlines())]
        table.write_text("\r\n\r\n".join(lines), encoding="utf-8-sig")
    assert open_folder(source) == clean


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"wav_scp": ["a x.wav", "a y.wav"]}, r"wav\.scp:2: a is listed twice"),
        ({"wav_scp": ["a"]}, r"wav\.scp:1: expected an id and a value"),
        ({"segments": ["u1 a 0,5 1,3"]}, "segments: u1: the start '0,5' .* decimal point"),
        ({"segments": ["u1 a nan 1"]}, "segments: u1: the start is nan"),
        ({"segments": ["u1 a 2 1"]}, "u1 ends at 1.0 s, before its start"),
        ({"segments": ["u1 a 2"]}, "u1: expected `recording start end`"),
        ({"segments": ["u9 a 1 2"]}, "u9 has no speaker in utt2spk"),
        ({"segments": ["u1 c 1 2"]}, "labels for c but no such audio"),
        ({"utt2spk": ["u1 Ann Lee"]}, "utt2spk: u1: expected one speaker id"),
        ({"reco2dur": ["a 0:04"]}, "reco2dur: a: the duration '0:04'"),
    ],
)
def test_faulty_tables(kaldi, tables, message):
    with pytest.raises(CrossdiarError, match=message):
        open_folder(kaldi(**{"segments": SEGMENTS, "utt2spk": UTT2SPK, **tables}))
