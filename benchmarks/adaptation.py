"""Adapt by each system in conf/adaptation/systems.yaml, and score the model that is kept through `crossdiar diarize`.

Run it as `benchmarks/run.sh adaptation dev` or `test`, with the paths below. Finished runs are not made again,
so remove exp/adaptation after a change to the code.
"""

import argparse
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tabulate import tabulate

from benchmarks.accuracy import COLLAR
from benchmarks.adaptation_targets import FOLDS, SIMULATED, add_inputs, make_targets
from benchmarks.harness import CROSSDIAR, ROOT, output_of
from crossdiar.adaptation.report import read_report
from crossdiar.config import read_yaml
from crossdiar.core.files import write_text
from crossdiar.core.model_files import ADAPTATION
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_rttm
from crossdiar.fingerprints import digest
from crossdiar.scoring.der import Errors, diarization_errors
from crossdiar.scoring.significance import compare

TARGETS = (*SIMULATED, "real")
MOST_LOSS = 1  # points of DER, by which a kept model may be worse than its start

ByRecording = dict[str, Errors]


class Run(NamedTuple):
    exp: Path
    target: str  # the folder of a simulated target, of the real one, or of one of its folds
    audio: str  # `labelled` or `unlabelled`
    options: str
    seed: int

    @property
    def out(self) -> Path:
        return self.exp / "models" / f"{self.target}-{self.audio}-{digest(self.options)}-{self.seed}"

    @property
    def start(self) -> str:
        """The model that it must not be worse than."""
        return "included" if "included" in self.options.split() else "large"

    def adapt(self) -> None:
        if not (self.out / ADAPTATION).exists():
            fixed = "--target", self.exp / "data" / self.target / self.audio, "--out", self.out
            words = "--model", "large", *self.options.split(), "--set", f"adaptation.seed={self.seed}"
            output_of(*CROSSDIAR, "adapt", *fixed, *words)

    def errors(self, split: str, before: bool = False, target: str | None = None) -> ByRecording:
        """Of the model that was kept or of the start, on this target or another."""
        model = self.start if before or not read_report(self.out).adapted else self.out
        path = self.exp / "data" / (target or self.target) / split
        rttm = self.exp / "rttm" / f"{Path(model).name}-on-{path.parent.name}-{split}.rttm"
        if not rttm.exists():
            write_text(rttm, output_of(*CROSSDIAR, "diarize", path, "--model", model))
        folder = open_folder(path)
        return diarization_errors(folder.turns, read_rttm(rttm), folder.labelled_regions(), COLLAR)


def _der(errors: ByRecording) -> float:
    return sum(errors.values(), Errors()).der


def _by_seed(runs: Sequence[Run], split: str, before: bool = False) -> list[ByRecording]:
    """The folds of one seed are scored as one set."""
    errors = defaultdict[int, ByRecording](dict)
    for run in runs:
        errors[run.seed] |= run.errors(split, before)
    return list(errors.values())


def _rows(systems: Mapping[tuple[str, str], Sequence[Run]], split: str, on_source: bool) -> Iterator[list[object]]:
    """A row for each system and target, from the runs of all its seeds."""
    yield ["Target", "System", "Start", "Kept", "DER", "Change (95%)", "Times real time", *["Source"] * on_source]
    for (target, name), runs in systems.items():
        reports = [read_report(run.out) for run in runs]
        result = compare(_by_seed(runs, split), _by_seed(runs, split, before=True)[:1])
        kept = ", ".join(f"{count} {name}" for name, count in Counter(each.kept for each in reports).items())
        row = [target, name, f"{runs[0].start} {result.baseline_der:.2f}", kept, f"{result.der:.2f}"]
        row.append("{:+.0f}% ({:+.0f} to {:+.0f})".format(result.change, *result.change_interval))
        row.append(f"{mean(each.speed for each in reports):.0f}")
        if on_source:
            ders = (mean(_der(run.errors(split, before, "source")) for run in runs) for before in (True, False))
            row.append("{:.2f} to {:.2f}".format(*ders))
        yield [*row]


def _losses(runs: Sequence[Run], split: str) -> str:
    judged = [run for run in runs if "--always-keep" not in run.options]
    rises = {run: _der(run.errors(split)) - _der(run.errors(split, before=True)) for run in judged}
    worse = [
        f"{run.target}, {run.audio}, seed {run.seed}, {run.options or 'no options'}: {rise:+.2f}"
        for run, rise in rises.items()
        if rise > MOST_LOSS
    ]
    count = f"Of {len(judged)} runs, {len(worse)} kept a model that is over {MOST_LOSS} point worse than its start."
    return "\n".join([count, *worse])


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh adaptation", description=__doc__)
    add = parser.add_argument
    add("split", choices=["dev", "test"])
    add("--only", default="", metavar="REGEX", help="of 'telephone, unlabelled: default' and the like")
    add("--seeds", type=int, default=3)
    add("--size", type=float, default=1, help="scales the simulated targets and their dev and test sets")
    add("--on-source", action="store_true", help="score the source domain too")
    add("--jobs", type=int, default=os.process_cpu_count(), help="runs side by side, on one core each")
    add_inputs(parser)
    args = parser.parse_args()
    exp, os.environ["OMP_NUM_THREADS"] = ROOT / "exp" / "adaptation" / f"size-{args.size:g}", "1"
    make_targets(args, exp / "data", args.size, with_test=args.split == "test")
    folders = {target: FOLDS if (target, args.split) == ("real", "dev") else [target] for target in TARGETS}
    systems = {
        (target, f"{audio}: {name}"): [
            Run(exp, folder, audio, options, seed) for seed in range(args.seeds) for folder in folders[target]
        ]
        for target in TARGETS
        for audio, own in read_yaml(ROOT / "conf" / "adaptation" / "systems.yaml").items()
        for name, options in own.items()
        if re.search(args.only, f"{target}, {audio}: {name}")
    }
    runs = sorted((run for own in systems.values() for run in own), key=lambda run: run.seed)
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(lambda run: (run.adapt(), run.errors(args.split)), runs))
    print(tabulate(_rows(systems, args.split, args.on_source), "firstrow", "github", disable_numparse=True))
    print(f"\n{_losses(runs, args.split)}")


if __name__ == "__main__":
    main()
