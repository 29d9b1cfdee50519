"""The docs' quick commands and Python examples run, and their links lead somewhere."""

import os
import re
import shlex
import shutil
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

import pytest

from crossdiar import config, pretrained
from crossdiar.adaptation import matching, run
from crossdiar.cli.main import main
from crossdiar.cli.overview import COMMANDS
from crossdiar.data.audio import write_audio
from crossdiar.data.rttm import write_rttm
from support import ROOT
from talks import talk
from toys import RATE, TINY_YAML, write_speakers

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"), *ROOT.glob("egs/*/README.md")]
PAGES += ROOT.glob("pyscripts/**/README.md")
CALLS = {"call": "ABABBAAB", "other": "CDCDDCCD", "third": "ADADDAAD"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Has each file that the docs name, and schedules that take a moment. The content decides how audio is decoded."""
    monkeypatch.chdir(tmp_path)
    for name, speakers in CALLS.items():
        write_audio(Path("calls", f"{name}.wav"), talk(speakers).samples, RATE)
    for name in "my-calls", "my-test-calls", "meetings":
        shutil.copytree("calls", name)
        write_rttm(Path(name, "ref.rttm"), {name: talk(speakers).turns for name, speakers in CALLS.items()})
    for name in "call.wav", "new.wav", "meeting.mp4", "anna.wav", "unknown.wav", "unknown.m4a":
        shutil.copy("calls/call.wav", name)
    for name in "reference", "ref", "sys", "adapted", "pretrained", "ref/a", "sys/a":
        write_rttm(Path(f"{name}.rttm"), {"call": talk(CALLS["call"]).turns, "other": talk(CALLS["other"]).turns})
    Path("all.uem").write_text("call 1 0 20\n")
    Path("trials.txt").write_text("anna.wav call.wav target\nanna.wav calls/other.wav nontarget\n")
    write_speakers(Path("my-speakers"))
    Path("words").mkdir()
    shutil.copy(ROOT / "tests/transcripts/talk.json", "words/call.json")
    shutil.copytree(pretrained.DIARIZATION, "exp/custom/tuned/best")

    Path("presets").mkdir()
    Path("presets/small.yaml").write_text(TINY_YAML)
    monkeypatch.setattr(config, "PRESETS", Path("presets"))
    monkeypatch.setattr(matching, "MIXTURES", 10)
    brief, whole = ["adaptation={epochs: 1, steps_per_epoch: 1, batch_size: 2}"], run.default_config
    monkeypatch.setattr(run, "default_config", lambda model: config.load_config([], brief, whole(model)))


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{name}.md"
            for name in (
                "adaptation",
                "commands",
                "diarize",
                "scoring",
                "speakers",
                "transcripts",
                "streaming",
                "verification",
            )
        ),
    ],
)
def test_the_examples_run(page, home, capsys):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").replace(" && ", "\n").splitlines()
    commands = [line for line in lines if re.match(r"crossdiar (?!report|probe|.*stereo-calls)", line)]
    assert commands
    for command in commands:
        words = shlex.split(command, comments=True)[1:]
        words, output = (words[:-2], words[-1]) if ">" in words else (words, os.devnull)
        words = [str(each) for word in words for each in (Path().glob(word) if "*" in word else [word])]
        assert main(words) == 0, command
        Path(output).write_text(capsys.readouterr().out)
    for example in blocks(page, "python"):
        exec(example, {"samples": talk("AB").samples})


def test_the_help_groups_every_command_and_its_examples_parse(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    everyday, steps = capsys.readouterr().out.partition("everyday commands\n")[2].split("\n\n", 1)
    examples = [shlex.split(line)[1:] for line in re.findall(r"\$ (.*)", everyday)]
    assert [name for name, *_ in examples] == re.findall(r"^  (\w+)", everyday, re.MULTILINE) != []
    assert sorted(re.findall(r"^  (\w+)", everyday + "\n" + steps, re.MULTILINE)) == sorted(COMMANDS)
    for name, *words in examples:
        import_module(f"crossdiar.cli.{name}").add_arguments(parser := ArgumentParser())
        parser.parse_args(words)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page}: {link}"


def test_the_equations_are_where_the_architecture_says():
    places = re.findall(r"`(\w+/\w+\.py)`: `([\w.]+)`", (ROOT / "docs/architecture.md").read_text())
    assert len(places) == 10
    for file, name in places:
        source = (ROOT / "pyscripts/crossdiar" / file).read_text()
        assert all(re.search(rf"(class|def) {part}\b", source) for part in name.split(".")), name
