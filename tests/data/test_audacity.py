import numpy as np
import pytest

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.audio import write_audio
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import write_rttm

CLEAN = "0.500000\t2.250000\tAnna Lía\n2.000000\t3.000000\tB\n"
TURNS = [Turn(0.5, 2.25, "Anna_Lía"), Turn(2, 3, "B")]


def turns_with(text, folder):
    write_audio(folder / "my call.wav", np.zeros(8000), 8000)
    (folder / "my call.txt").write_bytes(text.encode())
    return open_folder(folder).turns


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.replace(".", ","),
        CLEAN.replace("\t", "  "),
        CLEAN.replace("\n", "\n\\\t-1.000000\t6334.588867\n"),
        "1.000000\t1.000000\t\n" + CLEAN + "2.5\t2.5\ta note at one point in time\n",
        "2\t3\tB\n0.5\t2.25\tAnna Lía",
    ],
)
def test_labels_as_people_save_them(text, tmp_path):
    assert turns_with(text, tmp_path) == {"my_call": TURNS}


@pytest.mark.parametrize(
    "text", ["", "Hello, this is what was said.", "0 46797 She had", "4.0\t5.0\tand so I said to her", "4.0\t5.0\t"]
)
def test_other_text_beside_the_audio_is_no_label(text, tmp_path):
    assert turns_with(text, tmp_path) == {}


@pytest.mark.parametrize("line", ["4.0\t5.0\t", "5.0\t4.0\tB", "4.0", "4.0\tsoon\tB"])
def test_a_bad_label_is_named(line, tmp_path):
    with pytest.raises(CrossdiarError, match=r"my call\.txt(:3|: the label at 4 s)"):
        turns_with(CLEAN + line, tmp_path)


@pytest.mark.parametrize("text", ["start\tend\twho\n" + CLEAN, CLEAN.replace("\t", ";"), "\0".join(CLEAN)])
def test_labels_in_another_form_are_not_dropped_in_silence(text, tmp_path, caplog):
    assert turns_with(text, tmp_path) == {} and "my call.txt: not used as labels" in caplog.text


def test_an_rttm_comes_first(tmp_path):
    write_rttm(tmp_path / "ref.rttm", {"my_call": TURNS[1:]})
    assert turns_with(CLEAN, tmp_path) == {"my_call": TURNS[1:]}
