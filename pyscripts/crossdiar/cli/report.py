"""Score each system of a run on each set. Print a table, and write results.json and report.html in the run's folder."""

import argparse
import json
import logging
from pathlib import Path

from crossdiar.cli.writing import add_output_folder
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none, same_content, write_text
from crossdiar.core.overwriting import count_as_named
from crossdiar.scoring.report.dscore import check_with_dscore
from crossdiar.scoring.report.experiment import read_experiment
from crossdiar.scoring.report.freshness import (
    FILES,
    PAGE,
    RECIPES_FOLDER,
    ROWS,
    TABLE,
    record_inputs,
    withdraw_if_out_of_date,
)
from crossdiar.scoring.report.page import render_page
from crossdiar.scoring.report.results import ONE_SPEAKER, score_experiment, summary

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_output_folder(parser, "exp", metavar="EXP", help="the run's folder")
    add("--systems", nargs="+", required=True, metavar="NAME", help="folders of EXP/diarize, the unadapted one first")
    add("--sets", nargs="+", required=True, metavar="NAME", help="folders of EXP/fbank")
    add_output_folder(parser, "--out", metavar="DIR", help="write there instead, and the table too, as table.txt")
    add("--dscore", type=Path, metavar="CHECKOUT", help="run dscore too, and fail unless it agrees")


def run(args: argparse.Namespace) -> None:
    if ONE_SPEAKER in args.systems:
        raise CrossdiarError(f"leave {ONE_SPEAKER} out of --systems: every report has it")
    out = args.out or args.exp
    try:
        _report(args, out)
    except (CrossdiarError, OSError):
        withdraw_if_out_of_date(out)
        raise


def _report(args: argparse.Namespace, out: Path) -> None:
    experiment = read_experiment(args.exp, args.systems, args.sets)
    results = score_experiment(experiment)
    if args.dscore:
        for result in results:
            check_with_dscore(args.dscore, result, experiment.rule)
            log.info("dscore agrees about %s on %s", result.system, result.data.name)

    for name in FILES:
        if same_content(out / name, out / RECIPES_FOLDER / name):
            count_as_named(out / name)
    with all_or_none():
        write_text(out / PAGE, render_page(experiment, results, checked_with_dscore=bool(args.dscore and results)))
        write_text(out / ROWS, json.dumps([result.as_row() for result in results], indent=2) + "\n")
        if args.out:
            write_text(out / TABLE, summary(experiment, results) + "\n")
    record_inputs(args.exp, args.systems, args.sets, out)
    if not args.out:
        print(summary(experiment, results))
