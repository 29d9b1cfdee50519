"""DER against labelled minutes, for fine-tuning, DANN, and DANN's batches with lambda 0. See docs/dann-results.md.

Run it as `benchmarks/run.sh dann`, with the paths below. Finished trials are not run again.
"""

import argparse
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mean

import numpy as np
import torch
from matplotlib.figure import Figure
from tabulate import tabulate

from benchmarks.adaptation_targets import RATE, add_inputs, make_targets
from benchmarks.dann_trials import CONTROL, DANN, FINETUNE, START, Measured, Trial
from benchmarks.harness import ROOT
from crossdiar.config import load_config
from crossdiar.core.allocator import keep_freed_memory
from crossdiar.core.files import write_text
from crossdiar.data.feature_store import has_features
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.layouts import open_folder
from crossdiar.models.choice import open_model
from crossdiar.scoring.der import Errors
from crossdiar.scoring.significance import compare
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.packing import pack_speech
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.turn_taking import read_turn_taking
from crossdiar.training.corpora import with_features

SYSTEMS = FINETUNE, CONTROL, DANN
MINUTES = {"telephone": (0, 1, 3, 10, 30), "far-field": (0, 1, 3, 10, 30), "real": (0, 1, 3, 10)}  # real has under 10
RATES = 0.000125, 0.00025, 0.0005, 0.001
ADVERSARIES = (  # from the weakest up
    ("domain_weight=0.004",),
    ("domain_weight=0.02",),
    ("domain_weight=0.1",),
    ("domain_weight=0.1", "head_rate_factor=5"),
)
TIE = 0.02  # of the dev DER. Of adversaries that tie the strongest is taken, as a weak one is lambda 0 over again
SEARCH_TARGET, SEARCH_MINUTES, SEARCH_SEED = "telephone", 10, 100
SOURCE_SPEAKERS, SOURCE_MIXTURES = 400, 150

Chosen = Mapping[str, tuple[str, ...]]  # each system's settings
Row = dict[str, list[Measured]]  # each system's seeds


def make_source(args: argparse.Namespace, exp: Path) -> None:
    """Conversations like those of the source's test set, of speakers whom the included model was trained on."""
    if has_features(exp / "source", features := open_model("included").config.features):
        return
    speech = open_folder(args.speech)
    names = sorted(speech.audio)
    write_kaldi(speech.subset(names[:: max(len(names) // SOURCE_SPEAKERS, 1)]), exp / "source-speakers")
    pack_speech(exp / "source-speakers", exp / "source-speech", RATE)
    banks = {"speech": Bank(exp / "source-speech")} | {
        name: Bank(exp / "data" / "banks" / name) for name in ("noise", "rirs")
    }
    simulation = load_config([ROOT / "conf" / "adaptation" / "source.yaml"]).target_simulation
    plan_mixtures(exp / "source-plans", "source", SOURCE_MIXTURES, simulation, banks, read_turn_taking(args.turns))
    with_features(exp / "source-plans", features, exp / "source")  # rendering would take a third of each step


def der(runs: Sequence[Measured], domain: str = "target") -> float:
    return mean(sum(getattr(run, domain).values(), Errors()).der for run in runs)


def search(exp: Path) -> tuple[Chosen, list[list[object]]]:
    """Each control's rate, and then DANN's adversary at lambda 0's rate: on one dev set, with a seed of its own."""
    base = Trial(exp, "dev", "included", SEARCH_TARGET, START, SEARCH_MINUTES, SEARCH_SEED)
    rows: list[list[object]] = [["System", "Settings", "Dev DER"]]

    def best(system: str, candidates: Sequence[tuple[str, ...]], tie: float = 0) -> tuple[str, ...]:
        ders = {each: der([base._replace(system=system, settings=each).measure()]) for each in candidates}
        rows.extend([system, " ".join(each), f"{own:.2f}"] for each, own in ders.items())
        return [each for each in ders if ders[each] <= (1 + tie) * min(ders.values())][-1]

    rates = [f"learning_rate={rate}" for rate in RATES]
    chosen = {FINETUNE: best(FINETUNE, [(rate,) for rate in rates])}
    chosen[CONTROL] = best(CONTROL, [(rate, "domain_weight=0") for rate in rates])
    chosen[DANN] = best(DANN, [(chosen[CONTROL][0], *adversary) for adversary in ADVERSARIES], TIE)
    return chosen, rows


def planned(exp: Path) -> Iterator[tuple[str, Trial]]:
    """For each row of the table, its name and what its trials share."""
    base = Trial(exp, "test", "included", "telephone", START)
    for target, budgets in MINUTES.items():
        yield from ((target, base._replace(target=target, minutes=minutes)) for minutes in budgets)
    yield "telephone, beside self-training", base._replace(self_training=True)
    yield "telephone, segmentation-3.0", base._replace(model="large", minutes=3)


def run_row(base: Trial, chosen: Chosen, seeds: int) -> Row:
    """With nothing to learn from, fine-tuning leaves the model as it is."""
    row = {START: [Trial(base.exp, base.split, base.model, base.target, START).measure()]}
    for system in SYSTEMS:
        settings = chosen[system] if base.model == "included" else chosen[system][1:]  # another keeps its own rate
        trials = [base._replace(system=system, seed=seed, settings=settings) for seed in range(seeds)]
        idle = system == FINETUNE and not (base.minutes or base.self_training)
        row[system] = row[START] if idle else [trial.measure() for trial in trials]
    return row


def table(rows: Mapping[tuple[str, int], Row]) -> Iterator[list[object]]:
    changes = [f"DANN against {system}" for system in (FINETUNE, CONTROL)]
    yield ["Target", "Minutes", "Target DER", *changes, "Source DER", "Head, %", "Probe, %"]
    for (name, minutes), row in rows.items():
        runs = {system: [run.target for run in row[system]] for system in SYSTEMS}
        results = [compare(runs[DANN], runs[system]) for system in (FINETUNE, CONTROL)]
        target, source = (" / ".join(f"{der(row[each], on):.1f}" for each in SYSTEMS) for on in ("target", "source"))
        intervals = ["{:+.0f}% ({:+.0f} to {:+.0f})".format(each.change, *each.change_interval) for each in results]
        probes = " / ".join(f"{probe:.0f}" for system in SYSTEMS if (probe := row[system][0].probe))
        yield [name, minutes, target, *intervals, source, f"{mean(run.head or 0 for run in row[DANN]):.0f}", probes]


def draw(path: Path, rows: Mapping[tuple[str, int], Row]) -> None:
    """Lines join the means, and bars span the seeds."""
    curves = {target: own for target in MINUTES if (own := [minutes for name, minutes in rows if name == target])}
    if not curves:
        return
    figure = Figure((9, 5.4), layout="constrained")
    grid = figure.subplots(2, len(curves), squeeze=False, width_ratios=[len(own) + 1 for own in curves.values()])
    for column, (target, budgets) in zip(grid.T, curves.items(), strict=True):
        for axes, domain in zip(column, ("target", "source"), strict=True):
            places = np.arange(len(budgets))
            for offset, system in enumerate(SYSTEMS, -1):
                seeds = [[der([run], domain) for run in rows[target, minutes][system]] for minutes in budgets]
                means = np.array([mean(own) for own in seeds])
                spans = np.abs(np.array([(min(own), max(own)) for own in seeds]).T - means)
                axes.errorbar(places + 0.1 * offset, means, spans, marker="o", markersize=4, label=system)
            axes.axhline(der(rows[target, budgets[0]][START], domain), color="grey", linestyle=":", label=START)
            axes.set(
                xlim=(-0.5, len(budgets) - 0.5), xticks=places, xticklabels=budgets, ylabel=f"DER on the {domain}, %"
            )
        column[0].set_title(target)
        column[1].set_xlabel("Labelled minutes")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(SYSTEMS) + 1)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh dann", description=__doc__)
    parser.add_argument("--speech", type=Path, required=True, metavar="PATH", help="the source domain's speakers")
    parser.add_argument("--only", default="", metavar="REGEX", help="of rows, such as 'far-field: 10'")
    parser.add_argument("--seeds", type=int, default=3, help="the rows of self-training and segmentation-3.0 have one")
    parser.add_argument("--exp", type=Path, default=ROOT / "exp" / "dann", help="gets dann.md and dann.png")
    add_inputs(parser)
    args = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    make_targets(args, args.exp / "data", 1, with_test=True)
    make_source(args, args.exp)
    chosen, tried = search(args.exp)
    rows = {
        (name, trial.minutes): run_row(trial, chosen, args.seeds if name in MINUTES else 1)
        for name, trial in planned(args.exp)
        if re.search(args.only, f"{name}: {trial.minutes}")
    }
    draw(args.exp / "dann.png", rows)
    tables = [tabulate(each, "firstrow", "github", disable_numparse=True) for each in (table(rows), tried)]
    write_text(
        args.exp / "dann.md", text := "\n\n".join([f"Three figures are of {' / '.join(SYSTEMS)}.", *tables]) + "\n"
    )
    print(text)


if __name__ == "__main__":
    main()
