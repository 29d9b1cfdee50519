"""Turn a known corpus into Kaldi data folders."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from crossdiar.cli.writing import add_output_folder, add_overwrite
from crossdiar.core.files import all_or_none
from crossdiar.corpora.ami import MICROPHONES, write_ami
from crossdiar.corpora.augmentation import write_musan, write_rirs
from crossdiar.corpora.callhome import write_callhome
from crossdiar.corpora.combine import combine_speech
from crossdiar.corpora.lhotse_recipes import download, write_conversations, write_utterances
from crossdiar.corpora.sre import write_sre
from crossdiar.corpora.switchboard import write_switchboard
from crossdiar.corpora.three_d_speaker import write_3d_speaker


def _option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected KEY=VALUE, such as mic=sdm, not {text!r}")
    try:
        return key, yaml.safe_load(value)
    except yaml.YAMLError:
        raise ArgumentTypeError(f"the value of {key} is not valid YAML: {value!r}") from None


_ARGUMENTS: dict[str, dict[str, Any]] = {
    "corpus": {"type": Path, "help": "the corpus's folder"},
    "folder": {"help": "where the corpus is to be kept"},
    "folders": {"type": Path, "nargs": "+"},
    "key": {"type": Path, "help": "the folder with reco2num and fullref.rttm"},
    "microphone": {"choices": MICROPHONES},
    "options": {"type": _option, "nargs": "*", "default": [], "metavar": "KEY=VALUE", "help": "for the recipe; YAML"},
    "out": {},
    "recipe": {"help": "as in lhotse.recipes, such as librispeech"},
    "releases": {"type": Path, "nargs": "+", "help": "folders named by their LDC catalogue numbers"},
    "speaker_list": {"type": Path},
}

# Each command's function, whose docstring is its help, and that function's parameters.
_COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "callhome": (write_callhome, "corpus key out"),
    "switchboard": (write_switchboard, "releases out"),
    "sre": (write_sre, "speaker_list releases out"),
    "3d-speaker": (write_3d_speaker, "corpus out"),
    "musan": (write_musan, "corpus out"),
    "rirs": (write_rirs, "corpus out"),
    "ami": (write_ami, "microphone corpus out"),
    "conversations": (write_conversations, "recipe corpus out options"),
    "utterances": (write_utterances, "recipe corpus out options"),
    "download": (download, "recipe folder options"),
    "combine": (combine_speech, "folders out"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_overwrite(parser)
    commands = parser.add_subparsers(dest="name", metavar="NAME", required=True)
    for name, (work, parameters) in _COMMANDS.items():
        command = commands.add_parser(name, help=work.__doc__, description=work.__doc__)
        for parameter in parameters.split():
            if parameter in ("out", "folder"):
                add_output_folder(command, parameter, **_ARGUMENTS[parameter])
            else:
                command.add_argument(parameter, **_ARGUMENTS[parameter])


def run(args: Namespace) -> None:
    work, parameters = _COMMANDS[args.name]
    with all_or_none():
        work(**{parameter: getattr(args, parameter) for parameter in parameters.split()})
