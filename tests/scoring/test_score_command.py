import json
import sys

import pytest

from support import run


@pytest.fixture
def files(tmp_path):
    """Write turns given as 'A 0-6, y: B 6-9', where the recording is x unless named, and return the options."""

    def write(reference, system, uem=None):
        for name, turns in ("ref", reference), ("sys", system):
            lines = []
            for turn in filter(None, turns.split(", ")):
                recording, _, rest = turn.rpartition(": ")
                speaker, times = rest.split()
                start, end = map(float, times.split("-"))
                lines.append(f"SPEAKER {recording or 'x'} 1 {start} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>\n")
            (tmp_path / name).write_text("".join(lines))
        (tmp_path / "uem").write_text(uem or "")
        return ["-r", tmp_path / "ref", "-s", tmp_path / "sys", *(["-u", tmp_path / "uem"] if uem else [])]

    return write


@pytest.fixture
def scores(crossdiar):
    def run(*options):
        status, output, notes = crossdiar("score", "--json", *options)
        assert status == 0, notes
        return json.loads(output) | {"notes": notes}

    return run


@pytest.mark.parametrize(
    ("reference", "system", "uem", "collar", "der"),
    [
        ("A 4-10, B 10-20", "a 0-10, b 10-20", None, 0, 25.00),
        ("A 2-10", "a 0-12", None, 0, 50.00),
        ("A 0-10", "a 0-8", "x 1 0 10", 0.25, 18.42),
        ("A 0-5, A 5-10", "a 0-4", None, 0.25, 58.33),
        ("A 0-6, A 5-10", "a 0-4", None, 0.25, 60.53),
        ("A 0-10, A 20-30", "a 0-4", "x 1 0 5", 0.25, 16.67),
        ("A 0-10", "a 0-10, y: a 0-2", "x 1 0 10\ny 1 0 10", 0, 20.00),
        ("A 0-10", "a 0-8", "x 1 0 5\nx 1 5 10", 0.25, 18.42),  # no boundary where regions touch
        ("A 0.1-0.3, A 0.3-1.3", "a 0.1-0.8", None, 0.05, 45.00),  # in floats, 0.1 + 0.2 is over 0.3
        ("A 0-10", "a 0-10, y: a 0-2", None, 0, 0.00),  # nothing says that y is labelled
        ("A 0-10, y: A 1-10", "a 0-10, y: a 0-10", None, 0.25, 4.17),  # x's last collar does not reach into y
    ],
)
def test_der(files, scores, reference, system, uem, collar, der):
    assert scores(*files(reference, system, uem), "--collar", collar)["overall"]["der"] == pytest.approx(der, abs=0.005)


def test_jer(files, scores):
    assert scores(*files("A 2-10", "a 0-12"))["overall"]["jer"] == pytest.approx(33.33, abs=0.005)


def test_jer_can_skip_brief_speakers(files, scores):
    options = files("A 0-10, B 10-11", "a 0-10")
    assert scores(*options)["overall"]["jer"] == pytest.approx(50)
    assert scores(*options, "--jer_min_ref_dur", 2)["overall"]["jer"] == pytest.approx(0)


def test_a_speaker_who_covers_no_frame_still_counts_in_jer(files, scores):
    assert scores(*files("A 0-10, B 5.002-5.004", "a 0-10"))["overall"]["jer"] == pytest.approx(50)


def test_the_three_errors(files, scores):
    overall = scores(*files("A 0-10, B 8-18", "a 0-11, b 11-22"), "--metrics", "der")["overall"]
    assert (overall["miss"], overall["false_alarm"], overall["confusion"], overall["der"]) == (10, 20, 5, 35)
    assert overall["speech_seconds"] == 20
    assert "jer" not in overall


def test_a_recording_missing_from_the_system_is_missed_and_named(files, scores):
    result = scores(*files("A 0-10, lost: A 0-10", "a 0-10"))
    assert (result["overall"]["der"], result["files"]["lost"]["miss"]) == (50, 100)
    assert "all speech is missed: lost" in result["notes"]


def test_an_empty_system_misses_everything(files, scores):
    overall = scores(*files("A 0-10", ""))["overall"]
    assert (overall["der"], overall["miss"], overall["jer"]) == (100, 100, 100)


def test_recordings_outside_the_uem_are_named(files, scores):
    result = scores(*files("A 0-10, y: A 0-10", "a 0-10", "x 1 0 10\nquiet 1 0 0.001"))
    assert {name: row["der"] for name, row in result["files"].items()} == {"quiet": 0, "x": 0}
    assert "not in the UEM, so not scored: y" in result["notes"]


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (("one: A 0-9, two: A 0-9", "one.wav: a 0-9"), [], "the reference (one, two) and the system (one.wav)"),
        (("A 0-9", "a 0-9", "x.wav 1 0 9"), [], "the reference (x) and the UEM (x.wav)"),
        (("A 1-1.4", "a 0-9"), ["--collar", 0.25], "no time is left to score"),
        (("", "a 0-9"), [], "the reference has no turns"),
        (("A 0-9", "a 0-9"), ["--collar", -1], "collar is -1"),
        (("A 0-9", "a 0-9"), ["--collar", "nan"], "collar is nan"),
        (("A 0-9", "a 0-9"), ["--step", 0], "step is 0"),
        (("A 0-9", "a 0-9"), ["--table_fmt", "githbu"], "did you mean github"),
        (("A 0-9", ", ".join(f"s{n} 0-9" for n in range(65))), [], "x of the system has more than 64 speakers"),
    ],
)
def test_refusals(files, crossdiar, inputs, options, message):
    status, output, notes = crossdiar("score", *files(*inputs), *options)
    assert (status, output) == (1, "")
    assert message in notes


def test_the_table_starts_with_dscores_columns(files, crossdiar):
    _, output, notes = crossdiar("score", *files("007: A 2-10", "007: a 0-12"), "--n_digits", 1, "--table_fmt", "tsv")
    heading, row, overall = ([cell.strip() for cell in line.split("\t")] for line in output.splitlines())
    assert heading == [
        *("File", "DER", "JER", "B3-Precision", "B3-Recall", "B3-F1", "GKT(ref, sys)", "GKT(sys, ref)"),
        *("H(ref|sys)", "H(sys|ref)", "MI", "NMI", "Miss", "FA", "Confusion"),
    ]
    assert row[:3] == ["007", "50.0", "33.3"]
    assert overall == ["*** OVERALL ***", *row[1:]]
    assert "no collar; overlapped speech scored; no UEM" in notes


def test_lists_of_files(files, scores, tmp_path):
    _, reference, _, system = files("A 2-10", "a 0-12")
    (tmp_path / "refs").write_text(f"{reference}\n\n")
    (tmp_path / "systems").write_text(f"{system}\r\n")
    assert scores("-R", tmp_path / "refs", "-S", tmp_path / "systems")["overall"]["der"] == 50


def test_very_many_speakers_at_very_late_times(files, scores):
    starts = range(9_000_000, 9_010_000, 2)
    reference = ", ".join(f"r{start} {start}-{start + 2}" for start in starts)
    system = ", ".join(f"s{start} {start + 1}-{start + 3}" for start in starts)
    overall = scores(*files(reference, system), "--step", 0.5)["overall"]
    assert overall["confusion_seconds"] == len(starts) - 1
    assert overall["jer"] == pytest.approx(200 / 3)


def test_scoring_loads_nothing_slow(files):
    program = "import sys; from crossdiar.cli import main, report; main.main(); print(*sys.modules)"
    loaded = run(sys.executable, "-c", program, "score", *files("A 0-9", "a 0-9")).stdout.split()
    assert "crossdiar.scoring.jer" in loaded
    assert not {"torch", "scipy"} & set(loaded)


def test_choosing_a_command_loads_no_numpy():
    program = "import sys, crossdiar.cli.main; print(*sys.modules)"
    assert "numpy" not in run(sys.executable, "-c", program).stdout.split()
