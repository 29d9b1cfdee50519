"""Score each system of a run on each set. Print a table, and write report.html and results.json, .csv and .tex."""

import argparse
import json
import logging
from pathlib import Path

from crossdiar.cli.writing import add_output_folder
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none, write_text
from crossdiar.core.overwriting import count_as_named
from crossdiar.scoring.report.dscore import check_with_dscore
from crossdiar.scoring.report.experiment import read_experiment
from crossdiar.scoring.report.export import as_csv
from crossdiar.scoring.report.freshness import (
    CSV,
    LATEX,
    PAGE,
    ROWS,
    TABLE,
    record_inputs,
    withdraw_if_out_of_date,
    written_results,
)
from crossdiar.scoring.report.outside import Outside, add_outside
from crossdiar.scoring.report.page import render_page
from crossdiar.scoring.report.results import ONE_SPEAKER, latex, score_experiment, summary
from crossdiar.scoring.report.runs import UNTAGGED, Run, read_runs

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_output_folder(parser, "exp", metavar="EXP", help="the run's folder")
    add("--tags", nargs="+", default=[], metavar="TAG", help="the runs to compare; default: all that have finished")
    add("--systems", nargs="+", default=[], metavar="NAME", help="in their place, folders of EXP/diarize")
    add("--sets", nargs="+", default=[], metavar="NAME", help="with --systems: folders of EXP/fbank")
    add("--rttm", action="append", default=[], metavar="NAME[:SET]=PATH", help="an outside system: a file or a folder")
    add("--baseline", metavar="NAME", help="the system that the others are compared with; default: the first")
    add("--config", type=Path, metavar="YAML", help="whose scoring rule to use; default: the first run's")
    add_output_folder(parser, "--out", metavar="DIR", help="write there instead, and the table too, as table.txt")
    add("--dscore", type=Path, metavar="CHECKOUT", help="run dscore too, and fail unless it agrees")


def run(args: argparse.Namespace) -> None:
    if ONE_SPEAKER in args.systems:
        raise CrossdiarError(f"leave {ONE_SPEAKER} out of --systems: every report has it")
    if bool(args.systems) != bool(args.sets) or (args.systems and args.tags):
        raise CrossdiarError("give both --systems and --sets, or --tags, or none of them")
    out = args.out or args.exp
    try:
        _report(args, out)
    except CrossdiarError, OSError:
        withdraw_if_out_of_date(out)
        raise


def _report(args: argparse.Namespace, out: Path) -> None:
    runs = [Run.of(dict.fromkeys(args.systems, ""), args.sets)] if args.systems else read_runs(args.exp, args.tags)
    tagged_config = None if runs[0].tag == UNTAGGED else args.exp / "conf" / f"config@{runs[0].tag}.yaml"
    experiment = read_experiment(args.exp, runs, args.config or tagged_config)
    add_outside(experiment, [Outside.parse(text) for text in args.rttm], reserved=[ONE_SPEAKER])
    results = score_experiment(experiment, args.baseline)
    for result in results if args.dscore else ():
        what = f"{result.system.name} on {result.data.name}"
        result.dscore.update(check_with_dscore(args.dscore, result.labels, result.output, experiment.rule, what))
        log.info("dscore agrees about %s", what)

    rows = [result.as_row() for result in results]
    for file in written_results(out):
        count_as_named(file)
    with all_or_none():
        write_text(out / PAGE, render_page(experiment, results))
        write_text(out / ROWS, json.dumps(rows, indent=2) + "\n")
        write_text(out / CSV, as_csv(rows))
        write_text(out / LATEX, latex(experiment, results))
        if args.out:
            write_text(out / TABLE, summary(experiment, results) + "\n")
    record_inputs(args.exp, experiment.inputs, out)
    if not args.out:
        print(summary(experiment, results))
