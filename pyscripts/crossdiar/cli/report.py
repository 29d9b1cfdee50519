"""Score each system of a run on each set. Print a table, and write results.json and report.html in the run's folder."""

import argparse
import json
import logging
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_text
from crossdiar.scoring.report.dscore import check_with_dscore
from crossdiar.scoring.report.experiment import read_experiment
from crossdiar.scoring.report.page import render_page
from crossdiar.scoring.report.results import ONE_SPEAKER, score_experiment, summary

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("exp", type=Path, metavar="EXP", help="the run's folder")
    add("--systems", nargs="+", required=True, metavar="NAME", help="folders of EXP/diarize, the unadapted one first")
    add("--sets", nargs="+", required=True, metavar="NAME", help="folders of EXP/fbank")
    add("--out", type=Path, metavar="DIR", help="write there instead, and the table too, as table.txt")
    add("--dscore", type=Path, metavar="CHECKOUT", help="run dscore too, and fail unless it agrees")


def run(args: argparse.Namespace) -> None:
    if ONE_SPEAKER in args.systems:
        raise CrossdiarError(f"leave {ONE_SPEAKER} out of --systems: every report has it")
    rows_path, page_path = ((args.out or args.exp) / name for name in ("results.json", "report.html"))
    for path in rows_path, page_path:
        path.unlink(missing_ok=True)  # after a failure, an earlier run's results must not pass for this one's

    experiment = read_experiment(args.exp, args.systems, args.sets)
    results = score_experiment(experiment)
    if args.dscore:
        for result in results:
            check_with_dscore(args.dscore, result, experiment.rule)
            log.info("dscore agrees about %s on %s", result.system, result.data.name)

    write_text(page_path, render_page(experiment, results, checked_with_dscore=bool(args.dscore and results)))
    write_text(rows_path, json.dumps([result.as_row() for result in results], indent=2) + "\n")
    if args.out:
        write_text(args.out / "table.txt", summary(experiment, results) + "\n")
    else:
        print(summary(experiment, results))
