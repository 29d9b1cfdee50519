from pathlib import Path

import pytest

from crossdiar.core.turns import Turn
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import hold_out
from data.samples import assert_valid_for_kaldi, calls, crossdiar, save, write_files


def dev_names(labelled):
    names = [f"call{index}" for index in range(labelled)]
    folder = DataFolder(Path(), dict.fromkeys([*names, "raw"], Path()), {name: [Turn(0, 1, "A")] for name in names})
    train, dev = hold_out(folder)
    held = set(dev.audio if dev else ())
    assert held <= set(names) and train.audio.keys() == folder.audio.keys() - held
    return held


@pytest.mark.parametrize(("labelled", "held"), [(0, 0), (1, 0), (2, 1), (3, 1), (8, 2), (100, 25)])
def test_a_quarter_of_the_labelled_recordings_is_held_out(labelled, held):
    assert len(dev_names(labelled)) == held


def test_a_new_recording_moves_at_most_one_other():
    assert all(len(dev_names(count) - dev_names(count + 1)) <= 1 for count in range(2, 40))


def test_both_parts_are_whole_folders(tmp_path):
    assert crossdiar("prepare", calls(tmp_path / "in", "abcd", "e"), tmp_path / "data") == 0
    for file in (tmp_path / "in").iterdir():  # a prepared folder is not decoded again
        file.unlink()
    assert crossdiar("split", tmp_path / "data", tmp_path / "split") == 0
    whole, train, dev = (open_folder(tmp_path / name) for name in ("data", "split/train", "split/dev"))
    assert (len(train.audio), len(dev.audio)) == (4, 1)
    for table in ("audio", "turns", "regions", "durations"):
        assert getattr(train, table) | getattr(dev, table) == getattr(whole, table)
    for part in (train, dev):
        assert_valid_for_kaldi(part.path)


def test_an_unprepared_folder_is_checked_first(tmp_path):
    tables = {"segments": ["u1 a 1 -1", "u2 b 1 -1"], "utt2spk": ["u1 ann", "u2 ann"]}
    source = write_files(tmp_path / "in", wav_scp=[f"{name} {save(tmp_path / 'a.wav')}" for name in "ab"], **tables)
    assert crossdiar("split", source, tmp_path / "split") == 0
    assert list(open_folder(tmp_path / "split/dev").turns.values()) == [[(1, 4, "ann")]]


def test_an_earlier_dev_set_does_not_outlive_its_split(tmp_path):
    assert crossdiar("split", calls(tmp_path / "two"), tmp_path / "split") == 0
    assert crossdiar("split", calls(tmp_path / "one", "a", "b"), tmp_path / "split") == 0
    assert not (tmp_path / "split/dev/wav.scp").exists()
