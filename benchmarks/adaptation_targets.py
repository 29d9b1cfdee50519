"""The data folders on which adaptation is measured: two simulated targets, a real one, and the source domain.

A target has `labelled/`, with labels for ten minutes; `truth/`, the same audio with them all; `dev/` and `test/`.
No two of a simulated target's audio, dev set and test set share a speaker.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import ROOT
from crossdiar.config import load_config
from crossdiar.core.shard import WHOLE
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import prepare
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.packing import pack_sounds, pack_speech
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.storing import join_rendered, render_shard
from crossdiar.simulation.turn_taking import read_turn_taking

RATE = 8000
LABELLED_RECORDINGS, LABELLED_SECONDS = 8, 75
DEV_SPEAKERS = 2, 5  # so many of every so many
INPUTS = {
    "target-speech": "speakers for the targets' audio and dev sets",
    "test-speech": "other speakers, for the test sets",
    "target-noise": "noises that the model has not heard",
    "target-rirs": "rooms that it has not heard",
    "noise": "those that it was trained with",
    "rirs": "likewise",
    "turns": "an RTTM of real turn-taking",
    "real": "labelled recordings of a real target",
    "real-test": "more of them",
}


def add_inputs(parser: ArgumentParser) -> None:
    for name, meaning in INPUTS.items():
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="PATH", help=meaning)


def make_targets(args: Namespace, out: Path) -> None:
    if (out / "real" / "test" / "wav.scp").exists():  # the last that is written
        return
    banks = _pack(args, out / "banks")
    statistics = read_turn_taking(args.turns)
    for domain in "telephone", "far-field", "source":
        config, prefix = (
            load_config([ROOT / "conf" / "adaptation" / f"{domain}.yaml"]),
            "target_" * (domain != "source"),
        )
        for size, name in [("target", "truth")] * (domain != "source") + [("dev", "dev"), ("test", "test")]:
            own = {"speech": banks[size], "noise": banks[f"{prefix}noise"], "rirs": banks[f"{prefix}rirs"]}
            plans, count = out / "plans" / f"{domain}-{name}", getattr(config.mixtures, size)
            plan_mixtures(plans, f"{domain}-{size}", count, config.target_simulation, own, statistics)
            render_shard(plans, out / domain / name, WHOLE)
            join_rendered(plans, out / domain / name)
        if domain != "source":
            write_kaldi(_partly_labelled(open_folder(out / domain / "truth")), out / domain / "labelled")
    for name, given in ("truth", args.real), ("labelled", args.real), ("test", args.real_test):
        prepare(given, out / "real" / name)


def _pack(args: Namespace, out: Path) -> dict[str, Bank]:
    speech = open_folder(args.target_speech)
    for_dev = {
        name for n, name in enumerate(sorted({*speech.speakers.values()})) if n % DEV_SPEAKERS[1] < DEV_SPEAKERS[0]
    }
    for size in "target", "dev":
        names = [name for name, speaker in speech.speakers.items() if (speaker in for_dev) == (size == "dev")]
        write_kaldi(speech.subset(names), out / f"{size}-speakers")
        pack_speech(out / f"{size}-speakers", out / size, RATE)
    pack_speech(args.test_speech, out / "test", RATE)
    sounds = ["noise", "rirs", "target_noise", "target_rirs"]
    for name in sounds:
        pack_sounds(getattr(args, name), out / name, RATE, as_responses=name.endswith("rirs"))
    return {name: Bank(out / name) for name in ["target", "dev", "test", *sounds]}


def _partly_labelled(folder: DataFolder) -> DataFolder:
    ends = {name: min(LABELLED_SECONDS, folder.durations[name]) for name in sorted(folder.audio)[:LABELLED_RECORDINGS]}
    turns = {
        name: [turn._replace(end=min(turn.end, end)) for turn in folder.turns[name] if turn.start < end]
        for name, end in ends.items()
    }
    return replace(folder, turns=turns, regions={name: [(0, end)] for name, end in ends.items()})
