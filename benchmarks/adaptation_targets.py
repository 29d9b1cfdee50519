"""The data folders on which adaptation is measured: four simulated targets, a real one, and the source domain.

A target's audio is in `unlabelled/`; in `labelled/`, with labels for ten minutes; and in `truth/`, with them all.
Beside those are `dev/` and `test/`.
The real target is too small for a dev set. Each of its folds has some recordings as `dev/`, and adapts to the others.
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
SIMULATED = ("telephone", "far-field", "loudspeaker", "noisy")
FOLDS = ("real-1", "real-2", "real-3")
LABELLED_RECORDINGS, LABELLED_SECONDS = 8, 75
DEV_SPEAKERS = 2, 5  # so many of every so many
INPUTS = {
    "target-speech": "speakers for the targets' audio and dev sets",
    "test-speech": "other speakers, for the test sets",
    "target-noise": "noises that the included model was not trained with",
    "target-rirs": "rooms, likewise",
    "devices": "responses of microphones and loudspeakers",
    "noise": "noises that it was trained with",
    "rirs": "rooms, likewise",
    "turns": "an RTTM of real turn-taking",
    "real": "labelled recordings of a real target",
    "real-test": "more of them",
}


def add_inputs(parser: ArgumentParser) -> None:
    for name, meaning in INPUTS.items():
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="PATH", help=meaning)


def make_targets(args: Namespace, out: Path, size: float, with_test: bool) -> None:
    """`size` scales the counts of recordings."""
    if (out / "real" / ("test" if with_test else "truth") / "wav.scp").exists():  # the last that is written
        return
    banks = _pack(args, out / "banks")
    statistics = read_turn_taking(args.turns)
    for domain in *SIMULATED, "source":
        config, is_target = load_config([ROOT / "conf" / "adaptation" / f"{domain}.yaml"]), domain != "source"
        sounds = {kind: banks["target_" * is_target + kind] for kind in ("noise", "rirs")}
        sounds |= {"devices": banks["devices"]} if domain == "loudspeaker" else {}
        for part, name in [("target", "truth")] * is_target + [("dev", "dev")] + [("test", "test")] * with_test:
            plans, count = out / "plans" / f"{domain}-{name}", round(size * getattr(config.mixtures, part))
            own = {"speech": banks[part], **sounds}
            plan_mixtures(plans, f"{domain}-{part}", count, config.target_simulation, own, statistics)
            render_shard(plans, out / domain / name, WHOLE)
            join_rendered(plans, out / domain / name)
        if is_target:
            truth = open_folder(out / domain / "truth")
            write_kaldi(_partly_labelled(truth), out / domain / "labelled")
            write_kaldi(replace(truth, turns={}, regions={}), out / domain / "unlabelled")
    real = open_folder(args.real)
    for number, fold in enumerate(FOLDS):
        dev = sorted(real.audio)[number :: len(FOLDS)]
        write_kaldi(real.subset(dev), out / fold / "dev")
        write_kaldi(rest := real.subset(real.audio.keys() - dev), out / fold / "labelled")
        write_kaldi(replace(rest, turns={}, regions={}), out / fold / "unlabelled")
    write_kaldi(open_folder(args.real, labels=False), out / "real" / "unlabelled")
    for name, given in [("labelled", args.real), ("truth", args.real)] + [("test", args.real_test)] * with_test:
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
    sounds = ["noise", "rirs", "target_noise", "target_rirs", "devices"]
    for name in sounds:
        pack_sounds(getattr(args, name), out / name, RATE, as_responses=not name.endswith("noise"))
    return {name: Bank(out / name) for name in ["target", "dev", "test", *sounds]}


def _partly_labelled(folder: DataFolder) -> DataFolder:
    ends = {name: min(LABELLED_SECONDS, folder.durations[name]) for name in sorted(folder.audio)[:LABELLED_RECORDINGS]}
    turns = {
        name: [turn._replace(end=min(turn.end, end)) for turn in folder.turns[name] if turn.start < end]
        for name, end in ends.items()
    }
    return replace(folder, turns=turns, regions={name: [(0, end)] for name, end in ends.items()})
