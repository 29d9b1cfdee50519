"""Each command that writes keeps to the rule in docs/commands.md. A new command has to be entered here."""

import importlib
import shutil
from argparse import ArgumentParser
from pathlib import Path

import pytest

from crossdiar import pretrained
from crossdiar.cli.overview import COMMANDS
from crossdiar.core.files import write_text
from crossdiar.data.audio import write_audio
from crossdiar.models.storage import save_model
from support import need_program
from toys import RATE, SPEAKER_YAML, TINY_YAML, hum, untrained
from writing_support import PRECIOUS, assert_keeps_the_rule, crossdiar, visible

SMALL, TDNN = "--config small --config tiny.yaml", "--config tdnn --config speaker.yaml"
BANKS = "--speech speech --noise noise --rirs rirs"
# A word that starts with = is a file that the user names.
WRITING = {
    "diarize": [
        "calls -o =out/x.rttm --posteriors =out/p.ark --picture out/pictures --model eend",
        "calls --format audacity -o out --model eend",
        "calls/call00.wav -o out/x.json --posteriors out/p.ark --job 1/1 --model eend",
        "calls --format vtt -o out/subtitles --split out/audio",
        "calls/call00.wav --picture =out/x.pdf --model eend",
    ],
    "adapt": [
        "--target calls --out out",
        f"--target calls --model eend --no-tuning --method finetune --out out {SMALL}",
    ],
    "verify": ["--trials trials.txt --embeddings exp/embeddings/a/dev/embeddings.ark --det =out/det.svg"],
    "embed": [f"calls --assume-speech -o {out}" for out in ("=out/x.ark", "=out/x.npy", "out/x.ark --job 1/2")],
    "corpus": ["combine people out"],
    "voices": ["out --job 1/340"],
    "prepare": ["calls out"],
    "split": ["calls out"],
    "export": ["calls out"],
    "pack": ["speech people out"],
    "generate": ["rooms out --count 2"],
    "simulate": [f"out {BANKS} {SMALL}"],
    "render": ["plans out"],
    "fbank": ["calls out"],
    "pretrain": [f"--source calls --out out {SMALL} --set training.epochs=1"],
    "train": [f"backbone --speech speech --out out {TDNN} --set verification.training.steps_per_epoch=1"],
    "tune": ["--model eend --dev calls --out out"],
    "bundle": ["--model eend --embedding included/embedding --out out"],
    "copy": ["--model eend --out out --set decoding.threshold=0.4"],
    "report": ["exp --systems a --sets dev", "exp --systems a --sets dev --out out"],
    "probe": ["eend --source plans --target calls --out out"],
    "domains": [f"trials out {BANKS} --devices rirs {TDNN}"],
    "trials": ["people out"],
    "evaluate": ["exp --system a included/embedding --sets dev"],
    "configure": ["out/config.yaml"],  # though named, a config that it did not write is kept
}
CHECKED_ELSEWHERE = {"tables"}  # in recipe/test_tables.py, which has a whole run for it to read
ONLY_PRINTING = {"score", "best", "wav", "stream"}
ONLY_NEW_FILES = {"download"}  # models/test_hub.py shows that it replaces none
ONLY_ITS_OWN_RECORD = {"record", "runs"}  # recipe/test_records.py shows that `record` leaves a user's files alone

CASES = [pytest.param(name, line, id=f"{name} {line}") for name, lines in WRITING.items() for line in lines]


def parser_of(name):
    importlib.import_module(f"crossdiar.cli.{name}").add_arguments(parser := ArgumentParser())
    return parser


def words_of(name, line):
    return [name, *(word.removeprefix("=") for word in line.split())]


@pytest.fixture(scope="module")
def inputs(toy, tmp_path_factory):
    home = tmp_path_factory.mktemp("inputs")
    for name in "calls", "speech", "noise", "rirs", "plans":
        shutil.copytree(toy.path / name, home / name)
    shutil.copytree(pretrained.DIARIZATION, home / "included", ignore=shutil.ignore_patterns("__*"))
    save_model(home / "eend", *untrained())
    for speaker in range(3):
        for session in range(2):
            write_audio(
                home / f"people/s{speaker}/s{speaker}-{session}.wav", hum(100 + 60 * speaker + session, 2), RATE
            )
    write_text(home / "tiny.yaml", TINY_YAML)
    write_text(home / "speaker.yaml", SPEAKER_YAML)
    write_text(home / "trials.txt", "s0-0 s0-1 target\ns0-0 s1-0 nontarget\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        for line in (
            "configure exp/conf/config.yaml",
            "prepare calls exp/fbank/dev",
            "diarize calls --model eend -o exp/diarize/a/dev/rttm",
            "embed people --assume-speech -o exp/embeddings/a/dev/embeddings.ark",
            "trials people exp/trials/dev",
        ):
            assert crossdiar(*line.split()) == 0
    shutil.copy(home / "eend/config.yaml", home / "exp/diarize/a/dev")
    return home


@pytest.fixture
def home(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(home := shutil.copytree(inputs, tmp_path / "home"))
    return home


def test_every_command_is_entered_here_and_those_that_write_have_the_option():
    writing = {*WRITING, *CHECKED_ELSEWHERE}
    assert {*COMMANDS} == writing | ONLY_PRINTING | ONLY_NEW_FILES | ONLY_ITS_OWN_RECORD
    assert {name for name in COMMANDS if "--overwrite" in parser_of(name).format_help()} == writing


@pytest.mark.parametrize(("name", "line"), CASES)
def test_inputs_and_unnamed_files_stand_and_named_ones_are_replaced(home, capsys, name, line):
    if name == "voices":
        need_program("espeak-ng")
    words, named = words_of(name, line), [home / word[1:] for word in line.split() if word[0] == "="]
    outputs = assert_keeps_the_rule(words, home, capsys, named)

    for file in named:
        ours = file.read_bytes()
        file.write_bytes(PRECIOUS)
        assert crossdiar(*words) == 0 and file.read_bytes() == ours

    # An output that is a second name for an input.
    first = next((Path(word) for word in words[1:] if Path(word).exists() and not word.startswith("out")), None)
    if first:
        source = first if first.is_file() else min(visible(first).keys() - {each.relative_to(home) for each in outputs})
        for link in Path.symlink_to, Path.hardlink_to:
            (output := (named or outputs)[0]).unlink()
            link(output, home / source)
            before = visible(home)
            assert crossdiar(*words) == 1 and visible(home) == before


@pytest.mark.parametrize(("name", "line"), CASES)
def test_another_model_in_the_output_folder_stands(home, capsys, name, line):
    shutil.copytree("included", "out")
    before = visible("out")
    makes_a_model = "model" in (parser_of(name).get_default("outputs") or {}).values()
    if makes_a_model or name == "configure":
        assert crossdiar(*words_of(name, line)) == 1 and "--overwrite" in capsys.readouterr().err
    else:
        assert crossdiar(*words_of(name, line)) == 0
    assert before.items() <= visible("out").items()
