"""Keep the record of a recipe step. `check` and `start` print why it is out of date, and nothing if it is not."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from crossdiar import records
from crossdiar.core.files import read_text
from crossdiar.core.overwriting import writing_by
from crossdiar.scoring.report.freshness import publish_report, withdraw_results


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "action",
        choices=["check", "start", "finish", "withdraw", "publish", "place"],
        help="`start` also clears the outputs that are out of date, and `withdraw` a run's results; "
        "`publish` copies a run's report to its folder; `place` prints the step's folder in a run with --tag",
    )
    add("out", type=Path, help="the step's folder, or for `withdraw` and `publish` the run's")
    add("--config", type=Path, help="a file that `crossdiar configure` wrote")
    add("--sections", nargs="*", default=[], help="the parts of it that the step uses, such as mixtures.train")
    add("--inputs", nargs="*", default=[], help="files and folders that the step reads; empty words are passed over")
    add("--options", default="", help="whatever else shapes the outputs")
    add("--without-dann", action="store_true", help="the step does not read DANN's settings")
    add("--exp", type=Path, help="the run's folder, whose results `start` withdraws if the step is out of date")
    add("--tag", help="the run's, for `place`")
    add("--take-free", choices=["true", "false"], help="whether `place` may give the plain folder, if it is unfinished")


@writing_by(None)  # a record is the recipe's own file
def run(args: Namespace) -> None:
    if args.action == "finish":
        records.finish_step(args.out)
        return
    if args.action == "withdraw":
        withdraw_results(args.out)
        return
    if args.action == "publish":
        publish_report(args.out)
        return
    settings = {"option": args.options}
    if args.config:
        settings |= records.pick_sections(read_text(args.config), args.sections)
    inputs = [Path(word) for word in args.inputs if word]
    step = records.describe_step(settings, inputs)
    unused: tuple[str, ...] = ()
    if args.without_dann:
        from crossdiar.config import DANN_SETTINGS as unused  # pydantic would slow every step's start

    why_out_of_date = partial(records.why_out_of_date, step=step, inputs=inputs, unused=unused)
    if args.action == "place":
        print(records.place_for(args.out, args.tag, args.take_free == "true", lambda out: not why_out_of_date(out)))
    elif reason := why_out_of_date(args.out):
        print(reason)
        if args.action == "start":
            if args.exp:  # first: results are known as ours by their report, which this step may clear
                withdraw_results(args.exp)
            records.start_step(args.out, step)
