"""Text files as editors, spreadsheets and other systems save them: the clean file's result, or the cause."""

import unicodedata

import pytest
from lhotse import Recording, SupervisionSegment

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.layouts import open_folder
from crossdiar.data.trials import read_trials
from crossdiar.data.utterances import open_utterances
from data.samples import save, save_manifests

NAME = "José"
DECOMPOSED = unicodedata.normalize("NFD", NAME)
TURNS = [(0.5, 1.25, NAME), (2, 3.25, NAME)]
KALDI = {"wav.scp": "a a.wav", "segments": "u a 0.5 1.25\nv a 2 3.25", "utt2spk": f"u {NAME}\nv {DECOMPOSED}"}


def folder_with(path, files):
    save(path / "a.wav")
    for name, text in files.items():
        (path / name).write_text(text, encoding="utf-8")
    return path


@pytest.fixture
def supervisions(tmp_path):
    segments = [SupervisionSegment(who, "a", a, b - a, speaker=who) for a, b, who in (TURNS[0], (2, 3.25, DECOMPOSED))]
    folder = save_manifests(tmp_path / "in", [Recording.from_file(save(tmp_path / "a.wav"))], segments, "{}.jsonl")
    return folder / "supervisions.jsonl"


@pytest.mark.parametrize(
    "files",
    [
        {"rttm": f"SPEAKER a 1 0.5 0.75 <NA> <NA> {NAME}\nSPEAKER a 1 2 1.25 <NA> <NA> {DECOMPOSED}"},
        {"a.txt": f"0.5\t1.25\t{NAME}\n2\t3.25\t{DECOMPOSED}"},
        {"a.txt": f"5E-01\t1.25E+00\t{NAME}\n2E+00\t3.25E+00\t{NAME}"},
        KALDI,
    ],
)
def test_other_spellings_of_a_name_or_a_time(files, tmp_path):
    assert open_folder(folder_with(tmp_path, files)).turns == {"a": TURNS}


def test_either_spelling_is_one_speaker_and_one_domain_for_verification(tmp_path):
    found = open_utterances(folder_with(tmp_path, KALDI | {"utt2domain": KALDI["utt2spk"]}))
    assert found.speakers == found.domains == {"u": NAME, "v": NAME}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": "0,5\t1,25\tAnna\n1\xa0002,5\t1\xa0003,5\tAnna"}, r"a\.txt:2: the start '1.*002"),
        ({f"{DECOMPOSED}.wav": "", "rttm": f"SPEAKER {NAME} 1 0 1 <NA> <NA> A"}, "accents are encoded differently"),
    ],
)
def test_labels_that_are_in_doubt_are_refused(files, cause, tmp_path):
    with pytest.raises(CrossdiarError, match=cause):
        open_folder(folder_with(tmp_path, files))


def test_a_column_of_remarks_is_no_part_of_a_domain(tmp_path):
    with pytest.raises(CrossdiarError, match="utt2domain: a: expected one domain"):
        open_utterances(folder_with(tmp_path, {"utt2domain": "a\tphone\tchecked"}))


def test_a_manifest_may_have_a_bom_and_blank_lines(supervisions):
    supervisions.write_bytes(b"\xef\xbb\xbf" + supervisions.read_bytes().replace(b"\n", b"\r\n \r\n"))
    assert open_folder(supervisions.parent).turns == {"a": TURNS}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"1.25", b"1,25", r"supervisions\.jsonl:2: "),
        (b'"start": 2', b'"note": 1, "start": 2', r"supervisions\.jsonl:2: .*note"),
        (b'"a"', b'"\xe9"', r"supervisions\.jsonl: not UTF-8"),
    ],
)
def test_a_fault_in_a_manifest_is_placed(old, new, cause, supervisions):
    supervisions.write_bytes(supervisions.read_bytes().replace(old, new))
    with pytest.raises(CrossdiarError, match=cause):
        open_folder(supervisions.parent)


def test_a_bad_label_of_a_trial_is_sought_in_the_labels_column(tmp_path):
    (path := tmp_path / "trials").write_text("n/a a b\n0 a c\n")
    with pytest.raises(CrossdiarError, match="trial 1 has the label 'n/a'"):
        read_trials(path)
