"""Adapt the included model by each method in conf/adaptation/systems.yaml, and score it through `crossdiar diarize`.

Run it as `benchmarks/run.sh adaptation screen` or `final`, with the paths below. Finished runs are not made again.
"""

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tabulate import tabulate

from benchmarks.accuracy import COLLAR, rttm_of
from benchmarks.adaptation_targets import add_inputs, make_targets
from benchmarks.harness import CROSSDIAR, ROOT, output_of
from crossdiar.adaptation.report import FILE, read_report
from crossdiar.config import read_yaml
from crossdiar.core.files import write_text
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_rttm
from crossdiar.fingerprints import digest
from crossdiar.scoring.der import Errors, diarization_errors
from crossdiar.scoring.significance import compare

EXP = ROOT / "exp" / "adaptation"
TARGETS = ("telephone", "far-field", "real")
SEEDS = {"screen": [0], "final": [1, 2, 3]}  # none of the final ones has had its luck chosen
SPLITS = {"screen": ["dev"], "final": ["dev", "test"]}

ByRecording = dict[str, Errors]


class Run(NamedTuple):
    """The model is always kept, so that the check can be judged. Where it declines, users get the included one."""

    target: str
    options: str
    seed: int
    source: Path

    @property
    def out(self) -> Path:
        target = "any" if "--target" in self.options else self.target
        return EXP / "models" / f"{target}-{digest(self.options)}-{self.seed}"

    def adapt(self) -> None:
        audio = EXP / "data" / self.target / "labelled"
        teacher = rttm_of("senko", open_folder(audio)) if "{teacher}" in self.options else None
        words = [word.format(source=self.source, teacher=teacher) for word in self.options.split()]
        fixed = ["--target", audio, "--out", self.out, "--always-keep", "--set", f"adaptation.seed={self.seed}"]
        if not (self.out / ("config.yaml" if "--no-tuning" in words else FILE)).exists():
            output_of(*CROSSDIAR, "adapt", *fixed, *words)

    @property
    def passed(self) -> bool:
        return "--no-tuning" in self.options or read_report(self.out).passed

    @property
    def kept(self) -> Path | None:
        return self.out if self.passed else None

    def errors(self, folder: Path) -> ByRecording:
        return _errors(self.kept, folder)


def _errors(model: Path | None, path: Path) -> ByRecording:
    rttm = EXP / "rttm" / f"{model.name if model else 'included'}-{path.parent.name}-{path.name}.rttm"
    if not rttm.exists():
        write_text(rttm, output_of(*CROSSDIAR, "diarize", path, *(["--model", model] if model else [])))
    folder = open_folder(path)
    return diarization_errors(folder.turns, read_rttm(rttm), folder.labelled_regions(), COLLAR)


def _scored_on(target: str, split: str) -> Path:
    """The real target is too small for a dev set, and is screened on the audio that it adapts to."""
    return EXP / "data" / target / ("truth" if (target, split) == ("real", "dev") else split)


def _der(errors: ByRecording) -> float:
    return sum(errors.values(), Errors()).der


def _cell(runs: Sequence[Run], folder: Path, baseline: Sequence[ByRecording]) -> str:
    result = compare([run.errors(folder) for run in runs], baseline)
    text = "{:.2f}; {:+.0f}% ({:+.0f} to {:+.0f})".format(result.der, result.change, *result.change_interval)
    return text + "".join(
        f"; seed {run.seed} declined {_der(_errors(run.out, folder)):.2f}" for run in runs if not run.passed
    )


def _table(split: str, systems: dict[str, dict[str, list[Run]]], with_labels: bool) -> Iterator[list[object]]:
    """Changes are from the included model or, with labels, from the first system."""
    targets = [
        target for target in next(iter(systems.values())) if not (with_labels and (target, split) == ("real", "dev"))
    ]
    folders = {target: _scored_on(target, split) for target in targets}
    baselines = {target: [_errors(None, folder)] for target, folder in folders.items()}
    source = _scored_on("source", split)
    yield ["System", *folders, *["source, after each"] * (split == "test")]
    yield [
        "included",
        *(f"{_der(own[0]):.2f}" for own in baselines.values()),
        *[f"{_der(_errors(None, source)):.2f}"] * (split == "test"),
    ]
    for number, (name, runs) in enumerate(systems.items()):
        row = [name, *(_cell(runs[target], folders[target], baselines[target]) for target in targets)]
        if split == "test":
            row.append(", ".join(f"{mean(_der(run.errors(source)) for run in own):.2f}" for own in runs.values()))
        if with_labels and not number:
            baselines = {target: [run.errors(folders[target]) for run in runs[target]] for target in targets}
        yield [*row]


def _agreement(runs: Sequence[Run], split: str) -> str:
    verdicts = []
    for run in runs:
        if (run.out / FILE).exists() and (check := read_report(run.out).check):
            folder = _scored_on(run.target, split)
            verdicts.append((check.gained, _der(_errors(run.out, folder)) < _der(_errors(None, folder))))
    kept, declined = verdicts.count((True, False)), verdicts.count((False, True))
    return (
        f"The label-free check agreed with the DER in {len(verdicts) - kept - declined} of {len(verdicts)} runs. "
        f"It passed {kept} that were no better, and failed {declined} that were."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh adaptation", description=__doc__)
    parser.add_argument("phase", choices=SEEDS)
    parser.add_argument("--source", type=Path, required=True, help="the plans that egs/included trained on")
    parser.add_argument("--only", default="", metavar="REGEX", help="of 'without labels: default' and the like")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs side by side, on one core each")
    add_inputs(parser)
    args = parser.parse_args()
    make_targets(args, EXP / "data")
    os.environ["OMP_NUM_THREADS"], runs = "1", list[Run]()
    for group, systems in read_yaml(ROOT / "conf" / "adaptation" / "systems.yaml")[args.phase].items():
        with_labels = group == "with labels"
        targets = [target for target in TARGETS if not (with_labels and target == "real" and args.phase == "screen")]
        labels = "" if with_labels else "--labels none "
        chosen = {
            name: {
                target: [Run(target, labels + options, seed, args.source.absolute()) for seed in SEEDS[args.phase]]
                for target in targets
            }
            for name, options in systems.items()
            if re.search(args.only, f"{group}: {name}")
        }
        own = [run for system in chosen.values() for each in system.values() for run in each]
        with ThreadPoolExecutor(args.jobs) as pool:
            list(pool.map(Run.adapt, {run.out: run for run in own}.values()))
            tests = {(run.kept, _scored_on(target, "test")) for run in own for target in (run.target, "source")}
            list(pool.map(lambda pair: _errors(*pair), tests if args.phase == "final" else ()))
        for split in SPLITS[args.phase] if chosen else ():
            table = tabulate(_table(split, chosen, with_labels), "firstrow", "github", disable_numparse=True)
            print(f"{split.capitalize()}, {group}\n\n{table}\n", flush=True)
        runs += own
    print(_agreement(runs, SPLITS[args.phase][-1]))


if __name__ == "__main__":
    main()
