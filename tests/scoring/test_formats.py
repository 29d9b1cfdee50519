import re

import pytest

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import read_rttm, write_rttm
from crossdiar.data.uem import read_uem, write_uem

FIRST = "SPEAKER 会议 1 0.50 2.00 <NA> <NA> Zoë <NA> <NA>"
SECOND = "SPEAKER 会议 1 2.00 1.25 <NA> <NA> B <NA> <NA>"
CLEAN = f"{FIRST}\n{SECOND}\n"
TURNS = {"会议": [Turn(0.5, 2.5, "Zoë"), Turn(2, 3.25, "B")]}


@pytest.fixture
def file_of(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "labels"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(" <NA>\n", "\n"),
        CLEAN.replace(" <NA> <NA>\n", "\n"),
        CLEAN.replace(" <NA> <NA>\n", " 0.87 <NA>\n"),
        CLEAN.replace(" <NA> <NA>\n", " 1 <NA>\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        f"\n  {FIRST}  \n\n \n{SECOND}",
        f";; SPEAKER 会议 1 9 9 <NA> <NA> B <NA> <NA>\n{CLEAN}",
        f"SPKR-INFO 会议 1 <NA> <NA> <NA> unknown B <NA> <NA>\n{CLEAN}",
        f"{CLEAN}LEXEME 会议 1 2.10 0.30 <NA> <NA> B <NA> <NA>",
        f"{SECOND}\n{FIRST}\n",
    ],
)
def test_every_spelling_of_an_rttm_reads_the_same(file_of, text):
    assert read_rttm(file_of(text)) == TURNS


def test_what_we_write_has_ten_fields_and_reads_back(tmp_path):
    write_rttm(tmp_path / "rttm", TURNS | {"blip": [Turn(1, 1.0002, "A")]})
    assert [len(line.split()) for line in (tmp_path / "rttm").read_text("utf-8").splitlines()] == [10, 10]
    assert read_rttm(tmp_path / "rttm") == TURNS


def test_turns_that_touch_in_the_file_touch_exactly(file_of):
    first, second = read_rttm(file_of("SPEAKER x 1 0.1 0.2 <NA> <NA> A\nSPEAKER x 1 0.3 1 <NA> <NA> A"))["x"]
    assert first.end == second.start


def test_a_turn_of_no_length_is_dropped_with_a_warning(file_of, caplog):
    path = file_of(CLEAN + SECOND.replace("1.25", "0.000"))
    assert read_rttm(path) == TURNS
    assert f"{path}: dropped turns of length 0, on line 3" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (FIRST.replace("2.00", "-2"), "duration is -2"),
        (FIRST.replace("2.00", "nan"), "duration is nan"),
        (FIRST.replace("0.50", "nan"), "start is nan"),
        (FIRST.replace("2.00", "inf"), "duration is inf"),
        (FIRST.replace("0.50", "-0.5"), "start is -0.5"),
        (FIRST.replace("0.50", "1700000000"), "10,000,000 seconds"),
        (FIRST.replace("0.50", "0,50"), "decimal point"),
        (FIRST.replace("会议", "team call"), "11 fields"),
        (FIRST.replace("Zoë", "Zoë Smith"), "11 fields"),
        ("SPEAKER call 2 1 0.5 2 <NA> <NA> A", "out of place"),
        ("SPEAKER call 1 0.5 2 <NA> <NA> Zoë Smith <NA>", "out of place"),
        ("SPEAKER call 1 0.5 2 <NA> A <NA> <NA>", "out of place"),
        ("SPEAKER call 1 0.5", "4 fields"),
        ("NOSCORE call 1 0.5 2 <NA> <NA> <NA> <NA>", "UEM"),
        ("call 1 0.0 60.0", "not RTTM"),
        ('{"start": 0.5, "end": 2.5, "speaker": "A"}', "not RTTM"),
    ],
)
def test_a_bad_rttm_line_is_refused_by_number(file_of, line, cause):
    path = file_of(f"{CLEAN}{line}\n")
    with pytest.raises(CrossdiarError, match=f"{re.escape(str(path))}:3: .*{cause}"):
        read_rttm(path)


def test_numbered_speakers_with_a_space_are_not_taken_for_one(file_of):
    with pytest.raises(CrossdiarError, match=r":2: .*spaces"):
        read_rttm(file_of("SPEAKER x 1 0 1 <NA> <NA> Speaker 0 <NA>\nSPEAKER x 1 1 1 <NA> <NA> Speaker 1 <NA>"))


def test_other_encodings_are_refused(file_of):
    with pytest.raises(CrossdiarError, match="UTF-8"):
        read_rttm(file_of(CLEAN, "utf-16"))


def test_uem_regions_are_sorted_and_joined(file_of, tmp_path):
    regions = read_uem(file_of("\ufeff;; scored\r\na.b\t1\t30\t40\r\n\r\na.b 1 5 12\r\na.b 1 0 10\r\na.b 1 12 13"))
    assert regions == {"a.b": [(0, 13), (30, 40)]}
    write_uem(tmp_path / "uem", regions)
    assert read_uem(tmp_path / "uem") == regions


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("call 2 1 0 10", "5 fields"),
        ("x 0 10", "3 fields"),
        ("x 1 0 10,5", "decimal point"),
        ("x 1 10 5", "before its start"),
        ("x 1 0 nan", "end is nan"),
        (FIRST, "10 fields"),
    ],
)
def test_a_bad_uem_line_is_refused_by_number(file_of, line, cause):
    with pytest.raises(CrossdiarError, match=f"labels:2: .*{cause}"):
        read_uem(file_of(f"x 1 0 5\n{line}\n"))
