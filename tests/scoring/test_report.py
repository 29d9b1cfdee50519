import json
import re
from html.parser import HTMLParser

import pytest
import yaml

from crossdiar import __version__
from crossdiar.core.files import write_lines, write_text
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import write_rttm
from crossdiar.data.uem import write_uem
from support import ROOT, run

MARKUP = "<script>&.x"
REFERENCE = {MARKUP: [Turn(0, 6, "A"), Turn(6, 10, "B")]}
OUTPUTS = {  # on the source and the target set
    "pretrained": ([Turn(0, 6, "a"), Turn(6, 10, "b")], [Turn(0, 7, "a"), Turn(7, 8, "b")]),
    "adapted": ([], [Turn(0, 6, "a"), Turn(6, 11, "b")]),
}
INTERVAL = {"step": 10, "loss": 0.5, "domain_accuracy": 0.9, "domain_chance": 0.5, "lambda": 0.1}


@pytest.fixture
def exp(tmp_path):
    exp = tmp_path / "exp"
    write_text(exp / "conf/config.yaml", "seed: 1\nscoring: {collar: 0, ignore_overlaps: false}")
    for name in "source", "target", "field":
        write_lines(exp / "fbank" / name / "reco2dur", [f"{MARKUP} 12", "unlabelled 30"])
    for name in "source", "target":
        write_rttm(exp / "fbank" / name / "rttm", REFERENCE)
        write_uem(exp / "fbank" / name / "uem", {MARKUP: [(0, 12)]})
    (exp / "fbank/source/simulated").touch()
    for system, (source, target) in OUTPUTS.items():
        for name, turns in ("source", source), ("target", target), ("field", target):
            unlabelled = [Turn(0, 30, "a")] if turns else []
            write_rttm(exp / "diarize" / system / name / "rttm", {MARKUP: turns, "unlabelled": unlabelled})
        adapted = system == "adapted"
        config = {
            "decoding": {"threshold": 0.5, "median_frames": 5, "bridge_seconds": 0.2},
            "provenance": {"method": "dann", "target_labels": adapted, "tuned_on": "dev"},
        }
        for data in (exp / "fbank").iterdir():
            write_text(exp / "diarize" / system / data.name / "config.yaml", yaml.safe_dump(config))
    write_lines(exp / "models/adapted/history.jsonl", map(json.dumps, [INTERVAL, {"step": 20, "loss": float("nan")}]))
    return exp


@pytest.fixture
def report(exp, crossdiar):
    def make(*options, sets=("source", "target", "field")):
        return crossdiar("report", exp, "--systems", *OUTPUTS, "--sets", *sets, *options)

    return make


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_results(exp, report):
    status, table, _ = report()
    rows = json.loads((exp / "results.json").read_text())
    assert status == 0
    assert [(row["set"], row["system"], row["der"], row["simulated"]) for row in rows] == [
        ("source", "one-speaker", 40, True),
        ("source", "pretrained", 0, True),
        ("source", "adapted", 100, True),
        ("target", "one-speaker", 40, False),
        ("target", "pretrained", 30, False),
        ("target", "adapted", 10, False),
    ]
    assert [rows[4][key] for key in ("miss", "false_alarm", "confusion", "tuned_on")] == [20, 0, 10, "dev"]
    assert rows[5]["jer"] == pytest.approx(10)
    assert [row["target_labels"] for row in rows[:3]] == [False, False, True]
    assert re.search(r"source \(simulated\) +adapted +yes +dev +100.00", table)
    assert "field: diarized, but not scored" in table


def test_the_page_shows_wins_and_losses_and_stands_alone(exp, report):
    report()
    page = Page(exp / "report.html")
    for words in "20.00 better", "100.00 worse", "simulated", "not scored", "chance", "no collar", __version__, MARKUP:
        assert words in page.text
    assert page.tags.count("polyline") == 3
    assert "script" not in page.tags
    assert not {"src", "href"} & page.attributes
    assert not re.search(r"url\(|@import|\bnan\b", (exp / "report.html").read_text("utf-8"))


def test_the_page_stays_small(exp, report):
    turns = {f"talk{n}": [Turn(0, 5, "A")] for n in range(1000)}
    turns["dense"] = [Turn(n / 100, n / 100 + 0.005, f"s{n % 500}") for n in range(10_000)]
    write_lines(exp / "fbank/target/reco2dur", (f"{name} 100" for name in turns))
    write_uem(exp / "fbank/target/uem", {name: [(0, 100)] for name in turns})
    for path in "fbank/target/rttm", "diarize/pretrained/target/rttm", "diarize/adapted/target/rttm":
        write_rttm(exp / path, turns)
    write_lines(exp / "models/adapted/history.jsonl", (json.dumps(INTERVAL | {"step": n}) for n in range(5000)))
    assert report()[0] == 0
    assert "dense" in Page(exp / "report.html").text
    assert (exp / "report.html").stat().st_size < 50_000


def test_a_run_with_no_labels_still_reports(exp, report):
    assert report(sets=["field"])[:2] == (0, "field: diarized, but not scored: it has no labels\n")
    assert json.loads((exp / "results.json").read_text()) == []


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("diarize/adapted/target/rttm", None, "No such file"),
        ("diarize/adapted/target/rttm", "SPEAKER other 1 0 1 <NA> <NA> a", "not in"),
        ("conf/config.yaml", "scoring: {collar: wide}", "scoring.collar"),
        ("diarize/adapted/target/config.yaml", "decoding: [", "YAML"),
        ("models/adapted/history.jsonl", '{"step": 1, "lo', "JSON"),
        ("fbank/target/reco2dur", "talk long", "long"),
    ],
)
def test_bad_input_is_named_and_leaves_no_stale_results(exp, report, path, text, cause):
    report()
    (exp / path).write_text(text) if text else (exp / path).unlink()
    status, table, notes = report()
    assert (status, table) == (1, "")
    assert str(exp / path) in notes
    assert cause in notes.replace(str(exp), "")
    assert not (exp / "results.json").exists()
    assert not (exp / "report.html").exists()


STAND_IN = """
import sys
from pathlib import Path
sys.path.insert(0, {package!r})
from crossdiar.data.rttm import read_tracks
from crossdiar.data.uem import read_uem
from crossdiar.scoring.scores import Rule, score

option = dict(zip(sys.argv[1::2], sys.argv[2::2]))
reference, system = (read_tracks(Path(option[flag])) for flag in ("-r", "-s"))
uem = {{name: regions for name, regions in read_uem(Path(option["-u"])).items() if name in reference}}
for speakers in reference.values():
    for times in speakers.values():
        assert times == sorted(times), "dscore would merge these turns"
overall = score(reference, system, uem, Rule(float(option["--collar"]))).overall
print("*** OVERALL ***", overall["der"] + {der_offset}, overall["jer"] + {jer_offset})
"""


@pytest.fixture
def dscore(tmp_path):
    """A checkout whose score.py, like dscore's, leaves recordings with no reference turns out of its total."""

    def make(der_offset=0, jer_offset=0, script=STAND_IN):
        text = script.format(package=str(ROOT / "pyscripts"), der_offset=der_offset, jer_offset=jer_offset)
        write_text(tmp_path / "dscore/score.py", text)
        return "--dscore", tmp_path / "dscore"

    return make


def test_dscore_agrees_despite_its_known_differences(exp, report, dscore):
    write_text(exp / "conf/config.yaml", "scoring: {collar: 0.05, ignore_overlaps: false}")
    write_rttm(exp / "fbank/target/rttm", {MARKUP: [Turn(0.1, 0.3, "A"), Turn(0.3, 6, "A")]})
    write_uem(exp / "fbank/target/uem", {MARKUP: [(0, 12)], "unlabelled": [(0, 30)]})
    status, table, notes = report(*dscore(der_offset=0.009), sets=["target"])
    assert status == 0, notes
    assert "dscore gives the same" in Page(exp / "report.html").text
    row = json.loads((exp / "results.json").read_text())[0]
    assert row["dscore_der"] == pytest.approx(row["der"] + 0.009) and "dscore DER" in table


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"der_offset": 0.02}, "its DER is 40.020, and ours is 40.000"),
        ({"jer_offset": -0.02}, "its JER is"),
        ({"script": "import no_such_module"}, "no_such_module"),
        ({"script": "print('a protein')"}, "printed no"),
    ],
)
def test_no_results_unless_dscore_agrees(exp, report, dscore, change, message):
    status, table, notes = report(*dscore(**change))
    assert (status, table) == (1, "")
    assert message in notes
    assert not (exp / "results.json").exists()


@pytest.mark.parametrize("where", [".", "elsewhere"])
def test_a_report_that_is_up_to_date_outlives_a_failure(exp, report, where):
    options = ["--out", exp / where] * (where != ".")
    report(*options)
    before = [(exp / where / name).read_text() for name in ("results.json", "report.html")]
    assert report(*options, sets=["misspelt"])[0] == 1
    assert [(exp / where / name).read_text() for name in ("results.json", "report.html")] == before


def test_the_recipes_copy_of_a_report_counts_as_ours(exp, report, crossdiar):
    def publish():
        report("--out", exp / "report")
        assert crossdiar("record", "publish", exp)[0] == 0

    publish()
    assert report(sets=["source"])[0] == 0
    publish()
    (exp / "fbank/target/rttm").write_text("damaged")
    assert report()[0] == 1 and not (exp / "results.json").exists()


def test_the_recipes_step_leaves_a_users_own_results(exp):
    def step(sets):
        return run("steps/report.sh", "--systems", "adapted", "--sets", sets, exp, cwd=ROOT, check=False)

    (exp / "report.html").write_text("mine")
    refused = step("source")
    assert refused.returncode == 1 and "holds report.html, which the recipe did not write" in refused.stderr
    assert (exp / "report.html").read_text() == "mine" and not (exp / "results.json").exists()
    (exp / "report.html").unlink()
    for sets in "source", "target":  # the first is up to date, and the second replaces it
        assert step(sets).returncode == 0
        assert {row["set"] for row in json.loads((exp / "results.json").read_text())} == {sets}
    (exp / "results.json").write_text("edited")
    assert step("target").returncode == 1 and (exp / "results.json").read_text() == "edited"
