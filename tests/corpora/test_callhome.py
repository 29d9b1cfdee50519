import shutil
from collections import Counter

import pytest

from corpora.ldc_miniatures import CALLS, callhome_turns
from crossdiar.core.errors import CrossdiarError
from crossdiar.corpora.callhome import kaldi_halves, write_callhome
from crossdiar.data.audio import measure_seconds
from crossdiar.data.kaldi import read_kaldi, read_table
from support import need_program, run

pytestmark = pytest.mark.usefixtures("sph2pipe")


@pytest.mark.parametrize("count", [500, 100_000])  # among so many, Perl prints some numbers with an exponent
def test_the_shuffle_is_perls(count):
    need_program("perl")
    calls = [f"call{index:06d}" for index in range(count)]
    numbers = run("perl", "-le", f"srand 0; print rand for 1..{count}").stdout.split()
    shuffled = [call for _, call in sorted(zip(numbers, calls, strict=True))]
    assert kaldi_halves(calls[::-1]) == (shuffled[: count // 2], shuffled[count // 2 :])


def test_parts_and_subsets_have_the_published_sizes(callhome, out):
    write_callhome(*callhome, out)
    speakers = {folder.name: Counter(read_table(folder / "reco2num_spk").values()) for folder in out.iterdir()}
    assert speakers == {
        "callhome1": {"2": 155, "3": 61, "4": 33},
        "callhome2": {"2": 148, "3": 74, "4": 28},
        "callhome1_spk2": {"2": 155},
        "callhome1_spk3": {"3": 61},
        "callhome2_spk2": {"2": 148},
        "callhome2_spk3": {"3": 74},
    }
    assert sorted(read_kaldi(out / "callhome2").audio) == sorted(kaldi_halves(CALLS)[1])


def test_a_call_is_scored_over_the_span_of_its_reference(callhome, out):
    write_callhome(*callhome, out)
    folder = read_kaldi(out / "callhome2_spk3")
    call = min(folder.audio)
    assert folder.turns[call] == callhome_turns(3)
    assert folder.regions[call] == [(0.25, 4.5)]
    assert measure_seconds(folder.audio[call]) == 5


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("reco2num", lambda lines: lines[1:], "lists 499 calls"),
        ("reco2num", lambda lines: ["call speakers", *lines], "reco2num:1: expected a call and its number"),
        ("reco2num", lambda lines: [*lines[1:], "zzzz 2"], "not the published split: Part 1 has"),
        ("fullref.rttm", lambda lines: lines[: len(lines) // 2], "not the published split: Part 1 has"),
    ],
)
def test_a_key_that_gives_another_split_is_refused(callhome, root, out, table, change, message):
    key = shutil.copytree(callhome[1], root / "key")
    (key / table).write_text("\n".join(change((key / table).read_text().splitlines())))
    with pytest.raises(CrossdiarError, match=message):
        write_callhome(callhome[0], key, out)
    assert not out.exists()


def test_a_missing_call_is_named(callhome, root, out):
    corpus = shutil.copytree(callhome[0], root / "audio", ignore=shutil.ignore_patterns("iaab.sph"))
    with pytest.raises(CrossdiarError, match=r"found no iaab\.sph$"):
        write_callhome(corpus, callhome[1], out)


def test_a_folder_that_is_not_the_key_is_refused(callhome, out):
    with pytest.raises(CrossdiarError, match="LDC2001S97: found no reco2num"):
        write_callhome(callhome[0], callhome[0], out)
