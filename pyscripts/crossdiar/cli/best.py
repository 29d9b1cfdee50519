"""Print which of several tuned models had the lowest DER on its dev set. Of equals, it is the first."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.scoring.report.best import best_system
from crossdiar.scoring.report.experiment import dev_der
from crossdiar.scoring.report.runs import read_runs

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="*", type=Path, metavar="MODEL")
    add("--exp", type=Path, help="in their place, the systems of this folder's runs; the path printed is below it")
    add("--tags", nargs="+", default=[], metavar="TAG", help="only these runs; default: all")
    add("--like", metavar="TAG", help="only runs with this one's target, dev set and scoring; default: the first's")


def run(args: Namespace) -> None:
    if bool(args.models) == bool(args.exp):
        raise CrossdiarError("give models, or --exp")
    if args.models:
        print(min(args.models, key=dev_der))
        return
    runs = read_runs(args.exp, args.tags)
    model, reason = best_system(args.exp, runs, args.like or runs[0].tag)
    log.info("best: %s", reason)
    print(model)
