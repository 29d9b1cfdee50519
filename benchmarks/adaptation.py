"""Adapt by each system in conf/adaptation/systems.yaml, and score the model that is kept through `crossdiar diarize`.

Run it as `benchmarks/run.sh adaptation dev` or `test`, with the paths below. Finished runs are not made again.
"""

import argparse
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from tabulate import tabulate

from benchmarks.accuracy import COLLAR
from benchmarks.adaptation_targets import SIMULATED, add_inputs, make_targets
from benchmarks.harness import CROSSDIAR, ROOT, output_of
from crossdiar.adaptation.report import read_report
from crossdiar.config import read_yaml
from crossdiar.core.files import write_text
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_rttm
from crossdiar.fingerprints import digest, fingerprint
from crossdiar.scoring.der import Errors, diarization_errors
from crossdiar.scoring.significance import compare

TARGETS = (*SIMULATED, "real")
MOST_LOSS = 1  # points of DER, by which a kept model may be worse than its start

ByRecording = dict[str, Errors]


class Run(NamedTuple):
    exp: Path
    target: str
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
        fixed = "--target", self.exp / "data" / self.target / self.audio, "--out", self.out, "--overwrite"
        words = "--model", "large", *self.options.split(), "--set", f"adaptation.seed={self.seed}"
        output_of(*CROSSDIAR, "adapt", *fixed, *words)


def _errors(exp: Path, model: Path | str, target: str, split: str) -> ByRecording:
    """The real target is too small for a dev set, and is scored on the audio that it adapts to."""
    path = exp / "data" / target / ("truth" if (target, split) == ("real", "dev") else split)
    rttm = exp / "rttm" / f"{fingerprint(model) if isinstance(model, Path) else model}-{target}-{split}.rttm"
    if not rttm.exists():
        write_text(rttm, output_of(*CROSSDIAR, "diarize", path, "--model", model))
    folder = open_folder(path)
    return diarization_errors(folder.turns, read_rttm(rttm), folder.labelled_regions(), COLLAR)


def _der(errors: ByRecording) -> float:
    return sum(errors.values(), Errors()).der


def _rows(systems: Mapping[tuple[str, str], Sequence[Run]], split: str, on_source: bool) -> Iterator[list[object]]:
    """A row for each system and target, from the runs of all its seeds."""
    yield ["Target", "System", "Start", "Kept", "DER", "Change (95%)", "Times real time", *["Source"] * on_source]
    for (target, name), runs in systems.items():
        exp, start, reports = runs[0].exp, runs[0].start, [read_report(run.out) for run in runs]
        result = compare([_errors(exp, run.out, target, split) for run in runs], [_errors(exp, start, target, split)])
        row = [target, name, f"{start} {result.baseline_der:.2f}", ", ".join(each.kept for each in reports)]
        row += [f"{result.der:.2f}", "{:+.0f}% ({:+.0f} to {:+.0f})".format(result.change, *result.change_interval)]
        row.append(f"{mean(each.speed for each in reports):.0f}")
        if on_source:
            after = mean(_der(_errors(exp, run.out, "source", split)) for run in runs)
            row.append(f"{_der(_errors(exp, start, 'source', split)):.2f} to {after:.2f}")
        yield [*row]


def _losses(runs: Sequence[Run], split: str) -> str:
    judged = [run for run in runs if "--always-keep" not in run.options]
    ders = [[_der(_errors(run.exp, model, run.target, split)) for model in (run.start, run.out)] for run in judged]
    worse = sum(after > before + MOST_LOSS for before, after in ders)
    return f"Of {len(judged)} runs, {worse} kept a model that is over {MOST_LOSS} point worse than its start."


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh adaptation", description=__doc__)
    add = parser.add_argument
    add("split", choices=["dev", "test"])
    add("--only", default="", metavar="REGEX", help="of 'telephone, unlabelled: default' and the like")
    add("--seeds", type=int, default=3)
    add("--size", type=float, default=1, help="scales the simulated targets and their dev and test sets")
    add("--on-source", action="store_true", help="score the source domain too")
    add("--jobs", type=int, default=os.cpu_count(), help="runs side by side, on one core each")
    add_inputs(parser)
    args = parser.parse_args()
    exp, os.environ["OMP_NUM_THREADS"] = ROOT / "exp" / "adaptation" / f"size-{args.size:g}", "1"
    make_targets(args, exp / "data", args.size, with_test=args.split == "test")
    systems = {
        (target, f"{audio}: {name}"): [Run(exp, target, audio, options, seed) for seed in range(args.seeds)]
        for target in TARGETS
        for audio, own in read_yaml(ROOT / "conf" / "adaptation" / "systems.yaml").items()
        for name, options in own.items()
        if re.search(args.only, f"{target}, {audio}: {name}")
        and (target, audio, args.split) != ("real", "labelled", "dev")
    }
    runs = [run for own in systems.values() for run in own]
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(Run.adapt, runs))
    print(tabulate(_rows(systems, args.split, args.on_source), "firstrow", "github", disable_numparse=True))
    print(f"\n{_losses(runs, args.split)}")


if __name__ == "__main__":
    main()
