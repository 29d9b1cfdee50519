"""Where and in which format `crossdiar diarize` writes its results."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_lines
from crossdiar.data.audacity import audacity_lines
from crossdiar.data.rttm import rttm_lines
from crossdiar.data.sources import is_audio

if TYPE_CHECKING:
    from crossdiar.pipeline.result import Diarization


def add_outputs(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output; with --job, FILE.J")
    add("--format", choices=["rttm", "json", "audacity"], help="default: json for an output named .json, else rttm")
    add("--posteriors", type=Path, metavar="ARK", help="also write each 100 ms's posteriors, as an ark with its scp")
    add("--picture", type=Path, metavar="FILE", help="also draw a timeline: .png, .svg or .pdf; for many, a folder")


def settle_outputs(args: Namespace, recordings: int) -> None:
    args.format = args.format or ("json" if args.output and args.output.suffix.lower() == ".json" else "rttm")
    if args.output and is_audio(args.output):  # as in `-o *.wav`
        raise CrossdiarError(f"{args.output}: the output is text, and would replace this audio file")
    if args.posteriors and args.posteriors.suffix != ".ark":
        raise CrossdiarError(f"{args.posteriors}: posteriors go to a file whose name ends in .ark")
    if args.posteriors:
        from crossdiar.data.feature_store import refuse_other_scp

        refuse_other_scp(args.posteriors)
    if args.picture and not _is_folder(args.picture):
        from crossdiar.scoring.pictures import check_picture_path

        check_picture_path(args.picture)
    one_each = [args.output] * (args.format == "audacity") + [args.picture] * bool(args.picture)
    if recordings > 1 and not all(path and _is_folder(path) for path in one_each):
        raise CrossdiarError(
            f"each of the {recordings} recordings gets its own labels or picture: name a folder for them"
        )
    if args.output and args.format != "audacity" and args.output.is_dir():
        raise CrossdiarError(f"{args.output}: is a folder; name a file for the {args.format.upper()}")
    if args.job and args.output and args.format != "audacity":
        args.output = args.output.with_name(f"{args.output.name}.{args.job.job}")
    if args.job and args.posteriors:
        args.posteriors = args.posteriors.with_suffix(f".{args.job.job}.ark")


def write_results(args: Namespace, results: Mapping[str, "Diarization"]) -> None:
    from crossdiar.data.feature_store import write_ark
    from crossdiar.pipeline.formats import as_json

    if args.format == "json":
        emit(args.output, [as_json(results)])
    elif args.format == "audacity":
        for name, result in results.items():
            emit(args.output and _own_file(args.output, name, ".txt"), audacity_lines(result))
    elif args.output:
        emit(args.output, rttm_lines(results))
    if args.posteriors:
        write_ark(args.posteriors, ((name, result.posteriors) for name, result in results.items()))
    if args.picture:
        from crossdiar.scoring.pictures import draw_timeline

        for name, result in results.items():
            draw_timeline(_own_file(args.picture, name, ".png"), result, result.seconds, name)


def emit(path: Path | None, lines: Iterable[str]) -> None:
    if path:
        write_lines(path, lines)
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()


def _is_folder(path: Path) -> bool:
    return path.is_dir() or not (path.suffix or path.exists())


def _own_file(path: Path, recording: str, ending: str) -> Path:
    """An id from a wav.scp may hold a slash, which must not lead out of the folder."""
    return path / (recording.replace("%", "%25").replace("/", "%2F") + ending) if _is_folder(path) else path
