"""One report on several tagged runs, and the choice of the best system."""

import csv
import json

import pytest
import yaml

from crossdiar.core.files import write_lines, write_text
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import write_rttm
from crossdiar.data.uem import write_uem
from crossdiar.scoring.report import runs
from crossdiar.scoring.report.export import as_latex

NAMES = [f"call{number}" for number in range(12)]


def turns(seconds):
    return {name: [Turn(0, seconds - number / 10, "A")] for number, name in enumerate(NAMES)}


def write_set(folder, seconds=10):
    write_lines(folder / "reco2dur", (f"{name} 10" for name in NAMES))
    write_rttm(folder / "rttm", {name: [Turn(0, seconds, "A")] for name in NAMES})
    write_uem(folder / "uem", {name: [(0, 10)] for name in NAMES})


def write_system(exp, name, suffix, seconds, dev_der):
    config = yaml.safe_dump({"decoding": {}, "provenance": {"method": "", "target_labels": True, "dev_der": dev_der}})
    write_rttm(exp / f"diarize/{name}/test{suffix}/rttm", turns(seconds))
    for folder in f"diarize/{name}/test", f"tuned/{name}/target":
        write_text(exp / f"{folder}{suffix}/config.yaml", config)


@pytest.fixture
def add(tmp_path, crossdiar):
    """Enters a run whose DANN finds `seconds` of 10, beside a pre-trained model that finds 8."""
    write_set(tmp_path / "fbank/test")
    write_system(tmp_path, "pretrained", "", 8, dev_der=20)

    def add(tag, seconds, dev_der, *settings, dev=True, more=()):
        write_system(tmp_path, "adapted", f"@{tag}", seconds, dev_der)
        config = tmp_path / f"conf/config@{tag}.yaml"
        assert crossdiar("configure", config, "--set", "scoring.collar=0", *(f"--set={s}" for s in settings))[0] == 0
        tagged = [
            tmp_path / f"{name}@{tag}"
            for name in ("models/adapted", "tuned/adapted/target", "diarize/adapted/test", *more)
        ]
        words = ["--systems", "pretrained", "adapted", "--methods", "pretrain", "dann", "--sets", "test"]
        words += ["--dev", tmp_path / "fbank/test"] * dev
        assert crossdiar("runs", "add", tmp_path, "--tag", tag, "--config", config, *words, "--tagged", *tagged)[0] == 0

    return add


@pytest.fixture
def rows(tmp_path, crossdiar):
    def report(*options):
        status, _, notes = crossdiar("report", tmp_path, *options)
        assert status == 0, notes
        return {row["system"]: row for row in json.loads((tmp_path / "results.json").read_text())}

    return report


def test_a_sweep_is_one_table_and_the_dev_set_chooses(tmp_path, add, rows, crossdiar, monkeypatch):
    for tag, seconds, dev_der in ("0.1", 9, 15), ("0.2", 10, 25), ("0.3", 7, 12):
        monkeypatch.setattr(runs, "current_commit", lambda tag=tag: f"commit-{tag}")
        add(tag, seconds, dev_der, f"adaptation.domain_weight={tag}")
    found = rows()
    assert [*found] == ["one-speaker", "pretrained", "adapted@0.1", "adapted@0.2", "adapted@0.3"]
    assert [found["pretrained"][key] for key in ("tags", "settings", "commit")] == [
        ["0.1", "0.2", "0.3"],
        {},
        "commit-0.1",
    ]
    assert [found["adapted@0.2"][key] for key in ("settings", "commit")] == [
        {"adaptation.domain_weight": "0.2"},
        "commit-0.2",
    ]
    # It gains the same on every recording, so a paired interval has no width, however much the recordings differ.
    assert found["adapted@0.1"]["difference_interval"] == pytest.approx([-10, -10])
    assert rows("--baseline", "adapted@0.1")["adapted@0.3"]["difference"] == pytest.approx(20)
    assert [*rows("--tags", "0.2")] == ["one-speaker", "pretrained", "adapted"]
    assert crossdiar("best", "--exp", tmp_path)[1] == "tuned/adapted/target@0.3\n"
    assert "did you mean 0.2?" in crossdiar("report", tmp_path, "--tags", "0.22")[2]


def test_dev_ders_under_another_collar_do_not_compete(tmp_path, add, crossdiar):
    add("a", 9, 30)
    add("b", 9, 1, "scoring.collar=2")
    assert crossdiar("best", "--exp", tmp_path, "--like", "a")[1] == "tuned/pretrained/target\n"


def test_a_system_whose_files_have_changed_is_left_out(tmp_path, add, rows, crossdiar):
    add("a", 9, 15)
    add("b", 9, 10)
    write_rttm(tmp_path / "diarize/adapted/test@b/rttm", turns(10))
    assert [*rows()] == ["one-speaker", "pretrained", "adapted"]
    _, best, notes = crossdiar("best", "--exp", tmp_path)
    assert best == "tuned/adapted/target@a\n" and "b: left out" in notes


def test_runs_with_other_test_data_are_not_compared(tmp_path, add, crossdiar):
    add("a", 9, 15)
    write_set(tmp_path / "fbank/test@b", seconds=9)
    write_system(tmp_path, "pretrained", "@b", 8, dev_der=20)
    add("b", 9, 10, more=["fbank/test", "diarize/pretrained/test"])
    crossdiar("report", tmp_path)
    found = [
        (row["set"], row["system"], row["baseline"]) for row in json.loads((tmp_path / "results.json").read_text())
    ]
    assert [row for row in found if row[2]] == [
        ("test", "adapted@a", "pretrained@a"),
        ("test@b", "adapted@b", "pretrained@b"),
    ]


@pytest.mark.parametrize("name", ["@SUM(1)", '-1,"x"', r"[a]_{b} & 50% \input{x} <b>"])
def test_an_outside_systems_name_stays_text(tmp_path, add, rows, name):
    add("a", 9, 15)
    write_rttm(tmp_path / "theirs/one.rttm", turns(7))
    assert rows(f"--rttm={name}={tmp_path / 'theirs'}")[name]["difference"] == pytest.approx(10)
    *_, adapted, theirs = csv.DictReader((tmp_path / "results.csv").open(newline=""))
    assert theirs["system"] == "'" * (name[0] in "@-") + name and float(adapted["difference_low"]) == pytest.approx(-10)
    assert r"\input" not in (tmp_path / "results.tex").read_text()
    assert "<b>" + name not in (page := (tmp_path / "report.html").read_text()) and "} <b>" not in page


def test_latex_has_each_special_character_as_text():
    table = as_latex(["a", "b"], [[r"[x]_1 & 5% \y{z} --", "#$^~"]], [0], "two\nlines")
    assert table.startswith("% two\n% lines\n\\begin{tabular}{lr}")
    cells = r"{[}x]\_1 \& 5\% \textbackslash{}y\{z\} -{}- & \#\$\textasciicircum{}\textasciitilde{} \\"
    assert cells in table.splitlines()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("pretrained={}", "has a system of that name"),
        ("x:tset={}", "did you mean test?"),
        ("{}", "expected NAME=PATH"),
        ("x={}.other", "has turns for stranger, but the sets have call0"),
    ],
)
def test_an_outside_system_that_cannot_be_scored(tmp_path, add, crossdiar, option, message):
    add("a", 9, 15)
    write_rttm(tmp_path / "theirs", turns(7))
    write_rttm(tmp_path / "theirs.other", {"stranger": [Turn(0, 1, "A")]})
    status, _, notes = crossdiar("report", tmp_path, "--rttm", option.format(tmp_path / "theirs"))
    assert status == 1 and message in notes


def test_with_no_dev_set_the_best_is_the_best_of_those_that_adapt_found_better(tmp_path, add, crossdiar):
    def best_after(tag, **report):
        write_text(tmp_path / f"models/adapted@{tag}/adaptation.json", json.dumps(report))
        add(tag, 9, 1, dev=False)
        return crossdiar("best", "--exp", tmp_path)[1].strip()

    assert best_after("collapsed", passed=False, label_free_der=1) == "tuned/pretrained/target"
    assert best_after("good", passed=True, label_free_der=9) == "tuned/adapted/target@good"
    assert best_after("less-good", passed=True, label_free_der=12) == "tuned/adapted/target@good"
