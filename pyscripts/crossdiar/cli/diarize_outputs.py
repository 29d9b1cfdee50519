"""Where and in which format `crossdiar diarize` writes its results."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from crossdiar.cli.writing import add_output_file
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_lines
from crossdiar.core.overwriting import Conflict, check_outputs, count_as_named, is_stream
from crossdiar.core.shard import WHOLE
from crossdiar.data.audacity import audacity_lines
from crossdiar.data.rttm import rttm_lines
from crossdiar.data.sources import is_audio

if TYPE_CHECKING:
    from crossdiar.core.result import Diarization

UNWRITTEN_FORMATS = (".srt", ".vtt", ".csv")
# Our names for speakers, our JSON, an ark's first matrix, and the maker's name in a picture.
_SIGNS_OF_A_RESULT = re.compile(rb'\b(speaker|channel)\d|"recordings"|\0BFM |Matplotlib|^%PDF')


def add_outputs(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_output_file(parser, "-o", "--output", metavar="FILE", help="default: standard output; with --job, FILE.J")
    add("--format", choices=["rttm", "json", "audacity"], help="default: json for an output named .json, else rttm")
    add_output_file(
        parser, "--posteriors", metavar="ARK", help="also write each 100 ms's posteriors, as an ark with its scp"
    )
    add_output_file(
        parser, "--picture", metavar="FILE", help="also draw a timeline: .png, .svg or .pdf; for many, a folder"
    )


def settle_outputs(args: Namespace, recordings: Collection[str]) -> None:
    """Fill in the format and the jobs' file names, and refuse before the work what could not be written after it."""
    ending = args.output.suffix.lower() if args.output else ""
    if ending in UNWRITTEN_FORMATS and not args.output.is_dir():
        raise CrossdiarError(f"{args.output}: there is no {ending[1:].upper()} output; name an .rttm or a .json file")
    args.format = args.format or ("json" if ending == ".json" else "rttm")
    if args.output and is_audio(args.output) and not (args.overwrite or is_stream(args.output)):  # as in `-o *.wav`
        raise Conflict(args.output, "the output is text, and would replace this audio file")
    if args.posteriors and args.posteriors.suffix != ".ark" and not is_stream(args.posteriors):
        raise CrossdiarError(f"{args.posteriors}: posteriors go to a file whose name ends in .ark")
    if args.picture and not _is_folder(args.picture):
        from crossdiar.scoring.pictures import check_picture_path

        check_picture_path(args.picture)
    one_each = [args.output] * (args.format == "audacity") + [args.picture] * bool(args.picture)
    if len(recordings) > 1 and not all(path and _is_folder(path) for path in one_each):
        raise CrossdiarError(
            f"each of the {len(recordings)} recordings gets its own labels or picture: name a folder for them"
        )
    if args.output and args.format != "audacity" and args.output.is_dir():
        raise CrossdiarError(f"{args.output}: is a folder; name a file for the {args.format.upper()}")
    if args.job and args.output and args.format != "audacity" and not is_stream(args.output):
        args.output = args.output.with_name(f"{args.output.name}.{args.job.job}")
    if args.job and args.posteriors and not is_stream(args.posteriors):
        args.posteriors = args.posteriors.with_suffix(f".{args.job.job}.ark")
    _check_outputs(args, (args.job or WHOLE).of(sorted(recordings)))


def _check_outputs(args: Namespace, names: Sequence[str]) -> None:
    paths = [_own_file(args.picture, name, ".png") for name in names] if args.picture else []
    if args.output:
        paths += (
            [_own_file(args.output, name, ".txt") for name in names] if args.format == "audacity" else [args.output]
        )
    if args.posteriors and not is_stream(args.posteriors):
        from crossdiar.data.feature_store import has_own_scp

        paths += [args.posteriors, scp := args.posteriors.with_suffix(".scp")]
        if has_own_scp(args.posteriors):
            count_as_named(scp)
    check_outputs(paths, _may_be_a_result)


def _may_be_a_result(path: Path) -> bool:
    """Whether an earlier run could have written it. Only then is the work worth doing, to see if it is the same."""
    with path.open("rb") as file:
        start = file.read(1 << 16)
    return not start or bool(_SIGNS_OF_A_RESULT.search(start))


def write_results(args: Namespace, results: Mapping[str, "Diarization"]) -> None:
    """A file that is in the way does not cost the others their results."""
    conflicts = []
    for write in _writers(args, results):
        try:
            write()
        except Conflict as conflict:
            conflicts.append(str(conflict))
    if conflicts:
        raise CrossdiarError("\n".join(conflicts))


def _writers(args: Namespace, results: Mapping[str, "Diarization"]) -> Iterator[Callable[[], None]]:
    from crossdiar.data.feature_store import write_ark
    from crossdiar.pipeline.formats import as_json

    if args.format == "json":
        yield partial(emit, args.output, [as_json(results)])
    elif args.format == "audacity":
        for name, result in results.items():
            yield partial(emit, args.output and _own_file(args.output, name, ".txt"), audacity_lines(result))
    elif args.output:
        yield partial(emit, args.output, rttm_lines(results))
    if args.posteriors:
        yield partial(write_ark, args.posteriors, ((name, result.posteriors) for name, result in results.items()))
    if args.picture:
        from crossdiar.scoring.pictures import draw_timeline

        for name, result in results.items():
            yield partial(draw_timeline, _own_file(args.picture, name, ".png"), result, result.seconds, name)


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
