"""Switchboard and SRE."""

import pytest

from corpora.ldc_miniatures import SRE_SPEAKERS, SWITCHBOARD, SWITCHBOARD_CALLS, make_sre, make_switchboard
from corpora.sounds import pitch_in, pitch_of
from crossdiar.cli.main import main
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_lines
from crossdiar.corpora.combine import combine_speech
from crossdiar.corpora.sre import write_sre
from crossdiar.corpora.switchboard import write_switchboard
from crossdiar.data.audio import read_audio
from crossdiar.data.kaldi import read_kaldi

pytestmark = pytest.mark.usefixtures("sph2pipe")

SWITCHBOARD_SIDES = ["sw_1001-sw_31001-1", "sw_1001-sw_31002-2", "sw_1002-sw_31001-2", "sw_1003-sw_31002-1"]
SRE_SIDES = ["4001-f-sre2004-taaa-1", "4002-m-sre2005-taaa-2", "4002-m-sre2005-tbbb-1", "4003-f-sre2005-taaa-1"]


def recordings_in(path):
    """Their ids, once each has been heard to hold the speaker that utt2spk says."""
    folder = read_kaldi(path)
    heard = {name: pitch_in(*read_audio(source)) for name, source in folder.audio.items()}
    assert heard == {name: pitch_of(speaker) for name, speaker in folder.speakers.items()}
    return list(folder.audio)


@pytest.mark.parametrize("number", SWITCHBOARD)
def test_each_switchboard_side_has_its_own_speaker(root, out, number):
    write_switchboard([make_switchboard(root, number)], out)
    assert recordings_in(out) == SWITCHBOARD_SIDES


def test_a_release_may_be_a_link_to_files_in_capitals(root, out):
    release = make_switchboard(root, "LDC98S75").rename(root / "phase 1")
    for file in [file for file in release.rglob("*") if file.is_file()]:
        file.rename(file.with_name(file.name.upper()))
    (root / "LDC98S75").symlink_to(release)
    write_switchboard([root / "LDC98S75"], out)
    assert recordings_in(out) == SWITCHBOARD_SIDES


def test_tables_may_have_windows_line_ends_padding_and_empty_rows(root, out):
    table = make_switchboard(root, "LDC2004S07") / "docs/swb_callstats.tbl"
    table.write_text("\ufeff" + table.read_text().replace(",", ", ").replace("\n", "\r\n,,,\r\n\r\n"))
    write_switchboard([root / "LDC2004S07"], out)
    assert recordings_in(out) == SWITCHBOARD_SIDES


def test_bad_and_missing_calls_are_left_out(root, out, caplog):
    release = make_switchboard(root, "LDC2001S13", {**SWITCHBOARD_CALLS, "40019": ("7", "8"), "40020": ("7", "9")})
    (release / "sw_40020.sph").rename(release / "sw_40021.sph")
    write_switchboard([release], out)
    assert recordings_in(out) == SWITCHBOARD_SIDES
    assert "no audio for sw_40020\n" in caplog.text
    assert "no row in swb_callstats.tbl for sw_40021\n" in caplog.text
    assert "going on without LDC98S75, LDC99S79, LDC2002S06, LDC2004S07" in caplog.text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("switchboard", "expected a folder, or a link to one, named LDC98S75 or"),
        ("LDC2001S13", "found no swb_callstats.tbl"),
        ("LDC98S75", r"callstat.tbl:1: expected two speakers .* the right release\?"),
    ],
)
def test_a_release_under_another_name_is_refused(root, out, name, message):
    with pytest.raises(CrossdiarError, match=message):
        write_switchboard([make_switchboard(root, "LDC99S79").rename(root / name)], out)


@pytest.mark.parametrize(
    ("table", "lines", "message"),
    [
        ("callinfo.tbl", ["sw_31001,1,1001,A", "sw_31001,1,1002,B"], "expected two rows for each of the 2 calls"),
        ("callinfo.tbl", ["sw_1,1,1,A", "sw_1,1,2,B", "sw_2,1,1,A", "sw_2,1,2,B"], "found no .sph file of the calls"),
        ("callstat.tbl", ["1;2;1001;1002;F;M"], "callstat.tbl:1: expected 6 columns apart by ','"),
    ],
)
def test_tables_that_do_not_fit_are_refused(root, out, table, lines, message):
    write_lines(make_switchboard(root, "LDC99S79") / "DISC1/doc" / table, lines)
    with pytest.raises(CrossdiarError, match=message):
        write_switchboard([root / "LDC99S79"], out)


def test_sre_has_the_listed_sides_of_each_evaluation(root, out):
    write_sre(*make_sre(root), out)
    assert recordings_in(out) == SRE_SIDES


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["4001 f sre2004 taaa X"], "speaker_list:1: the side is A or B, not 'X'"),
        (["4001 f taaa A"], "speaker_list:1: expected 5 columns"),
        (SRE_SPEAKERS[1:], "LDC2006S44: found no .sph file that .* lists for sre2004"),
    ],
)
def test_a_speaker_list_that_does_not_fit_is_refused(root, out, lines, message):
    speaker_list, releases = make_sre(root)
    write_lines(speaker_list, lines)
    with pytest.raises(CrossdiarError, match=message):
        write_sre(speaker_list, releases, out)


def test_corpora_combine_but_not_twice(root, out):
    write_sre(*make_sre(root), out / "sre")
    write_switchboard([make_switchboard(root, "LDC98S75")], out / "switchboard")
    combine_speech([out / "switchboard", out / "sre"], out / "both")
    assert recordings_in(out / "both") == SRE_SIDES + SWITCHBOARD_SIDES
    with pytest.raises(CrossdiarError, match="an earlier folder has 4001-f-sre2004-taaa-1"):
        combine_speech([out / "sre", out / "both"], out / "twice")


@pytest.mark.parametrize("words", ["callhome audio key", "switchboard LDC98S75", "sre speaker_list LDC2006S44"])
def test_a_missing_sph2pipe_is_said_first(out, monkeypatch, capsys, words):
    monkeypatch.setenv("PATH", str(out))
    assert main(["corpus", *words.split(), str(out)]) == 1
    assert "sph2pipe is not on PATH" in capsys.readouterr().err
