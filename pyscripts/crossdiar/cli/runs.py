"""Keep the list of a folder's runs. `check` refuses unknown names before a run, and `add` enters it at its end."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.adaptation.methods import parts_of
from crossdiar.config import load_config
from crossdiar.core.overwriting import writing_by
from crossdiar.data.rttm import read_tracks
from crossdiar.scoring.report.outside import Outside
from crossdiar.scoring.report.runs import UNTAGGED, Run, check_tags, flat_settings, mark_of_set, save_run


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=["check", "add"])
    add("exp", type=Path, help="the experiment's folder")
    add("--tag", default=UNTAGGED, help="of this run")
    add("--methods", nargs="*", default=[], metavar="NAME", help="one for each system")
    add("--compare", nargs="*", default=[], metavar="TAG", help="check: the runs to report on, beside this one")
    add("--resuming", action="store_true", help="check: this run must have been entered before")
    add("--rttm", action="append", default=[], metavar="NAME=PATH", help="check: an outside system")
    add("--config", type=Path, help="add: the run's")
    add("--systems", nargs="*", default=[], metavar="NAME")
    add("--sets", nargs="*", default=[], metavar="NAME")
    add("--start", type=Path, metavar="DIR", help="add: the first system's model, before tuning")
    add("--dev", type=Path, metavar="DIR", help="add: the target's dev set")
    add("--tagged", nargs="*", default=[], type=Path, metavar="DIR", help="add: the folders with a tag that it used")
    add("--option", action="append", default=[], metavar="NAME=VALUE", help="add: what it was given beside the config")


@writing_by(None)  # the list is the recipe's own
def run(args: Namespace) -> None:
    if args.action == "check":
        for method in args.methods:
            parts_of(method, has_labels=True, has_source=True)
        check_tags(args.exp, [args.tag, *args.compare], coming=[] if args.resuming else [args.tag])
        for text in args.rttm:
            read_tracks(*Outside.parse(text).files)
        return
    tagged = [path.relative_to(args.exp) for path in args.tagged if path.is_relative_to(args.exp)]
    entry = Run.of(dict(zip(args.systems, args.methods, strict=True)), args.sets, tagged)
    if args.start:
        entry.systems[0].trained = args.start.relative_to(args.exp)
    options = {f"--{name}": value for name, _, value in (option.partition("=") for option in args.option)}
    entry.tag, entry.dev = args.tag, args.dev and mark_of_set(args.dev)
    entry.settings = options | flat_settings(load_config([args.config]))
    save_run(args.exp, entry)
