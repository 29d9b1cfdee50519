"""The docs' quick commands and Python examples run, and their links lead somewhere."""

import json
import os
import re
import shlex
import shutil
import subprocess
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

import pytest

from crossdiar import config, pretrained
from crossdiar.adaptation import matching, run
from crossdiar.cli.main import main
from crossdiar.cli.overview import COMMANDS
from crossdiar.core.files import write_text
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


def shell_lines(page):
    return "".join(blocks(page, "sh")).replace("\\\n", "").replace(" && ", "\n").splitlines()


def run_crossdiar(command, capsys):
    """In this process, which saves importing torch for each command."""
    words = shlex.split(command, comments=True)[1:]
    words, output = (words[:-2], words[-1]) if ">" in words else (words, os.devnull)
    words = [str(each) for word in words for each in (Path().glob(word) if "*" in word else [word])]
    assert main(words) == 0, command
    Path(output).write_text(capsys.readouterr().out)


@pytest.fixture
def home(brief):
    """Has each file that the docs name. The content decides how audio is decoded."""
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


@pytest.fixture
def brief(tmp_path, monkeypatch):
    """An empty working folder, and schedules that take a moment."""
    monkeypatch.chdir(tmp_path)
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
    commands = [line for line in shell_lines(page) if re.match(r"crossdiar (?!report|probe|.*stereo-calls)", line)]
    assert commands
    for command in commands:
        run_crossdiar(command, capsys)
    for example in blocks(page, "python"):
        exec(example, {"samples": talk("AB").samples})


def test_the_walkthrough_ends_in_transcripts_with_names(brief, capsys):
    days = {"monday": talk(CALLS["call"]), "tuesday": talk(CALLS["other"]), "friday": talk(CALLS["third"])}
    for day, call in days.items():
        write_audio(Path("calls", f"{day}.wav"), call.samples, RATE)
    for line in shell_lines("docs/walkthrough.md"):
        if line.startswith("crossdiar "):
            run_crossdiar(line, capsys)
        elif line.startswith("whisper "):  # in its place, a transcript whose text is each turn's true speaker
            for day, call in days.items():
                segments = [{"start": start, "end": end, "text": voice} for start, end, voice in call.turns]
                write_text(Path(line.split()[-1], f"{day}.json"), json.dumps({"segments": segments}))
        else:
            subprocess.run(line, shell=True, check=True)

    assert {file.stem for file in Path("transcripts").iterdir()} == days.keys()
    paragraphs = re.findall(r"^(\w+) \(.*\n(.*)", Path("transcripts/monday.txt").read_text(), re.MULTILINE)
    assert {(name, voice) for name, text in paragraphs for voice in text.split()} == {("Anna", "A"), ("Ben", "B")}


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
