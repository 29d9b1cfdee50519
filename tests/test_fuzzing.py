"""Every reader of users' text: the way a file was saved changes nothing, and damage ends in an error that names it."""

import contextlib
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crossdiar.config import load_config
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audacity import read_audacity
from crossdiar.data.kaldi import read_kaldi, read_segments
from crossdiar.data.rttm import read_rttm
from crossdiar.data.trials import read_trials
from crossdiar.data.uem import read_uem
from crossdiar.data.utterances import open_utterances

WAV_SCP = "réunion /audio/é.wav\nb /audio/b.wav\n"


def trials(path):
    return [np.asarray(part).tolist() for part in read_trials(path)]


def domains(path):
    (path.parent / "wav.scp").write_text(WAV_SCP)
    return open_utterances(path.parent).domains


FORMATS = {
    "ref.rttm": (
        read_rttm,
        "SPEAKER réunion 1 0.50 1.25 <NA> <NA> José <NA> <NA>\nSPEAKER b 1 2.00 3.5 <NA> <NA> B <NA> <NA>\n",
    ),
    "all.uem": (read_uem, "réunion 1 0.0 10.5\nb 1 2.25 4.0\n"),
    "call.txt": (read_audacity, "0.500000 1.250000 José\n2.000000 3.500000 B\n"),
    "wav.scp": (lambda path: read_kaldi(path.parent).audio, WAV_SCP),
    "segments": (read_segments, "josé-1 réunion 0.5 1.25\nb-1 b 2.0 -1\n"),
    "trials": (trials, "josé b target\nb c nontarget\n"),
    "utt2domain": (domains, "réunion téléphone\nb far\n"),
    "my.yaml": (
        lambda path: load_config([path]),
        "# réglages\ntraining: {learning_rate: 0.003}\nsimulation:\n  snrs: [5.5, 10.5]\ndecoding:\n  threshold: 0.4\n",
    ),
}
SCRAPS = [*"\0\t\r\n ,.:;#-|[]{}&*!%'\"\\\x0b\x1c\x85\xa0\ufeff²٣", "nan", "inf", "1e999", "-1", "9" * 5000, "<NA>"]
SCRAPS += ["!!binary", "!!set", "!!int", "!!timestamp", "? ", "<<: ", "&a [*a]", "[" * 3000, "0x", "2027-13-45"]

each_format = pytest.mark.parametrize("name", FORMATS)
seeded = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(name, content, folder):
    (folder / name).write_bytes(content)
    return FORMATS[name][0](folder / name)


@each_format
@settings(seeded, max_examples=30)
@given(
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from([" ", "  ", "\t", " \t"]),
    st.sampled_from(["", " ", "\t", "\n", " \n \n"]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_the_way_a_file_is_saved_changes_nothing(name, tmp_path, start, gap, trailing, newline, ends_open):
    clean = FORMATS[name][1]
    text = re.sub(r"(?<=\S) ", gap, clean).replace("\n", trailing + "\n")
    text = start + (text.rstrip() if ends_open else text).replace("\n", newline)
    assert read(name, text.encode(), tmp_path) == read(name, clean.encode(), tmp_path)


@pytest.mark.parametrize("name", [name for name, (_, text) in FORMATS.items() if re.search(r"\d\.\d", text)])
def test_a_decimal_comma_is_read_or_named(name, tmp_path):
    clean = FORMATS[name][1]
    for place in [match.start() + 1 for match in re.finditer(r"\d\.\d", clean)]:
        try:
            result = read(name, f"{clean[:place]},{clean[place + 1 :]}".encode(), tmp_path)
        except CrossdiarError as error:
            assert "decimal point" in str(error)
        else:
            assert result == read(name, clean.encode(), tmp_path)


@each_format
@settings(seeded, max_examples=200)
@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(SCRAPS).map(str.encode) | st.binary(max_size=2)),
        max_size=4,
    )
)
def test_damage_gives_a_result_or_an_error_that_names_the_file(name, tmp_path, edits):
    content = FORMATS[name][1].encode()
    for share, dropped, scrap in edits:
        place = round(share * len(content))
        content = content[:place] + scrap + content[place + dropped :]
    try:
        read(name, content, tmp_path)
    except CrossdiarError as error:
        assert name in str(error)


@pytest.mark.parametrize("scrap", SCRAPS, ids=range(len(SCRAPS)))
def test_no_value_in_a_config_gives_a_traceback(scrap, tmp_path):
    for line in f"training: {{seed: {scrap} }}", f"training: {scrap}", f"{scrap}: 1", f"source:\n  speeds: {scrap} x":
        with contextlib.suppress(CrossdiarError):
            assert read("my.yaml", line.encode(), tmp_path).source.speeds == [1]
