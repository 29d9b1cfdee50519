"""Pick the subcommand, and import that one alone so that start-up stays quick."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from crossdiar import __version__
from crossdiar.cli.overview import COMMANDS, EXAMPLES, list_of_commands
from crossdiar.cli.writing import rule_of
from crossdiar.core.allocator import keep_freed_memory
from crossdiar.core.errors import CrossdiarError, suggestion
from crossdiar.core.overwriting import writing_by
from crossdiar.data.commands import allow_commands

OPEN_DATA_FOLDERS = {
    *("diarize", "adapt", "verify", "embed", "corpus", "prepare", "split", "export", "pack", "generate", "fbank"),
    *("pretrain", "train", "tune", "report", "probe", "tables", "trials", "evaluate"),
}


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crossdiar",
        usage="crossdiar COMMAND [options]",
        description="Find who spoke when in a recording, with a model that adapts to your own audio.",
        epilog=list_of_commands(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"crossdiar {__version__}")
    parser.add_argument("command", metavar="COMMAND", help="one of those below; each has its own --help")
    return parser


def _expand_argument_file(words: list[str]) -> list[str]:
    """`crossdiar @FILE more...` takes its first arguments from FILE, one a line.

    Launchers hand their command line to a shell, so the recipe keeps users' paths off it this way.
    """
    if not words or not words[0].startswith("@"):
        return words
    with open(words[0][1:], "rb") as file:  # noqa: PTH123
        return [os.fsdecode(line) for line in file.read().splitlines()] + words[1:]


def _run(words: list[str]) -> int:
    argument_file = Path(words[0][1:]) if words and words[0].startswith("@") else None
    words = _expand_argument_file(words)
    overview = _overview()
    name = overview.parse_args(words[:1] or ["--help"]).command
    if name not in COMMANDS:
        overview.error(f"unknown command {name}{suggestion(name, COMMANDS)}")
    if name == "score" and "numpy" not in sys.modules:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting numpy's threads costs more than they save here
    command = importlib.import_module(f"crossdiar.cli.{name}")
    example = f"example: {EXAMPLES[name]}" if name in EXAMPLES else None
    parser = argparse.ArgumentParser(
        f"crossdiar {name}", description=command.__doc__, epilog=example, allow_abbrev=False
    )
    command.add_arguments(parser)
    if name in OPEN_DATA_FOLDERS:
        parser.add_argument(
            "--allow-commands", action="store_true", help="run the shell commands in a wav.scp or a manifest"
        )
    for word in words[1 : words.index("--") if "--" in words else None]:
        option = word.partition("=")[0]
        if option.startswith("--") and option not in parser._option_string_actions:
            parser.error(f"unknown option {option}{suggestion(option, parser._option_string_actions)}")
    args = parser.parse_args(words[1:])
    with allow_commands(getattr(args, "allow_commands", False)), writing_by(rule_of(args, argument_file)):
        return command.run(args) or 0


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which would print all that is frozen, as leaks
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8, as the files that we read are
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    if argv is None:  # searching the imported modules for cycles, again and again and at the end, takes half a second
        gc.set_threshold(200_000)
        atexit.register(_skip_last_collection)
        for number in signal.SIGTERM, signal.SIGHUP:  # leave by an exception, so that scratch files are removed
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
        keep_freed_memory()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crossdiar").setLevel(logging.INFO)
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader has left, as `head` does
        return 1
    except CrossdiarError as error:
        message, status = str(error), error.exit_status
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    except KeyboardInterrupt:
        return 130
    print(f"crossdiar: error: {message}", file=sys.stderr)
    return status
