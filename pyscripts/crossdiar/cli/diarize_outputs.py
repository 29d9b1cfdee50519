"""Where and in which format `crossdiar diarize` writes its results."""

import logging
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from crossdiar.cli.writing import add_output_file, add_output_folder
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_lines
from crossdiar.core.overwriting import Conflict, check_folder, check_outputs, count_as_named, is_stream
from crossdiar.core.result import Diarization
from crossdiar.core.shard import WHOLE
from crossdiar.data.source_kinds import AudioSource
from crossdiar.data.sources import is_audio
from crossdiar.pipeline.formats import FORMATS, format_of, formatted
from crossdiar.pipeline.splitting import file_name, write_speakers
from crossdiar.transcripts.writing import clock

_ENDINGS = {"audacity": ".txt", "srt": ".srt", "vtt": ".vtt"}  # of the formats that hold one recording
# Our names for speakers, our JSON and CSV, empty subtitles, an ark's first matrix, and the maker's name in a picture.
_SIGNS_OF_A_RESULT = re.compile(
    rb'\b(speaker|channel)\d|"recordings"|recording,start,|^WEBVTT\s*$|\0BFM |Matplotlib|^%PDF'
)

log = logging.getLogger(__name__)


def add_outputs(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_output_file(parser, "-o", "--output", metavar="FILE", help="default: standard output; with --job, FILE.J")
    add("--format", choices=FORMATS, help="default: by the output's ending; else rttm, or txt with a transcript")
    add_output_folder(parser, "--split", metavar="DIR", help="also write each speaker's audio, as --speakers reads it")
    add_output_file(
        parser, "--posteriors", metavar="ARK", help="also write each 100 ms's posteriors, as an ark with its scp"
    )
    add_output_file(
        parser, "--picture", metavar="FILE", help="also draw a timeline: .png, .svg or .pdf; for many, a folder"
    )


def settle_outputs(args: Namespace, recordings: Collection[str], people: Collection[str]) -> None:
    """Fill in the format and the jobs' file names, and refuse before the work what could not be written after it."""
    args.format = args.format or format_of(args.output, "txt" if args.transcript else "rttm")
    if args.transcript and args.format == "rttm":
        raise CrossdiarError("an RTTM has no words: with --transcript, choose txt, srt, vtt, csv, json or audacity")
    if args.split:
        check_folder(args.split)
    if args.output and is_audio(args.output) and not (args.overwrite or is_stream(args.output)):  # as in `-o *.wav`
        raise Conflict(args.output, "the output is text, and would replace this audio file")
    if args.posteriors and args.posteriors.suffix != ".ark" and not is_stream(args.posteriors):
        raise CrossdiarError(f"{args.posteriors}: posteriors go to a file whose name ends in .ark")
    if args.picture and not _is_folder(args.picture):
        from crossdiar.scoring.pictures import check_picture_path

        check_picture_path(args.picture)
    one_each = [args.output] * (args.format in _ENDINGS) + [args.picture] * bool(args.picture)
    if len(recordings) > 1 and not all(path and _is_folder(path) for path in one_each):
        raise CrossdiarError(
            f"each of the {len(recordings)} recordings gets its own labels, cues or picture: name a folder for them"
        )
    if args.output and not _ending_of_each(args) and args.output.is_dir():
        raise CrossdiarError(f"{args.output}: is a folder; name a file for the {args.format.upper()}")
    if args.job and args.output and not _ending_of_each(args) and not is_stream(args.output):
        args.output = args.output.with_name(f"{args.output.name}.{args.job.job}")
    if args.job and args.posteriors and not is_stream(args.posteriors):
        args.posteriors = args.posteriors.with_suffix(f".{args.job.job}.ark")
    _check_outputs(args, (args.job or WHOLE).of(sorted(recordings)), people)


def _check_outputs(args: Namespace, names: Sequence[str], people: Collection[str]) -> None:
    paths = [_own_file(args.picture, name, ".png") for name in names] if args.picture else []
    if args.output:
        ending = _ending_of_each(args)
        paths += [_own_file(args.output, name, ending) for name in names] if ending else [args.output]
    if args.posteriors and not is_stream(args.posteriors):
        from crossdiar.data.feature_store import has_own_scp

        paths += [args.posteriors, scp := args.posteriors.with_suffix(".scp")]
        if has_own_scp(args.posteriors):
            count_as_named(scp)
    check_outputs(paths, partial(_may_be_a_result, people))


def _may_be_a_result(people: Collection[str], path: Path) -> bool:
    """Whether an earlier run could have written it. Only then is the work worth doing, to see if it is the same."""
    with path.open("rb") as file:
        start = file.read(1 << 16)
    return (
        not start or bool(_SIGNS_OF_A_RESULT.search(start)) or any(name.split()[0].encode() in start for name in people)
    )


def write_results(
    args: Namespace, results: Mapping[str, Diarization], audio: Mapping[str, AudioSource], is_whole: bool
) -> list[str]:
    """Return the faults. A file that is in the way does not cost the others their results."""
    faults = []
    for write in _writers(args, results, audio, is_whole):
        try:
            write()
        except CrossdiarError as error:
            faults.append(str(error))
    if sys.stderr.isatty():
        print(statistics_table(results), file=sys.stderr)
    return faults


def _writers(
    args: Namespace, results: Mapping[str, Diarization], audio: Mapping[str, AudioSource], is_whole: bool
) -> Iterator[Callable[[], None]]:
    from crossdiar.data.feature_store import write_ark

    def place(path: Path, ending: str = "") -> Path:
        """Where some recordings failed, a file that is there already may hold more than this run has."""
        if is_whole or args.overwrite or is_stream(path) or not (path.is_file() and path.stat().st_size):
            return path
        other = path.with_name(f"{path.name.removesuffix(ending)}.partial{ending}")
        log.warning("warning: %s is kept, since some recordings failed; the others' results go to %s", path, other)
        return other

    if ending := _ending_of_each(args):
        for name, result in results.items():
            yield partial(
                write_formatted, args.output and _own_file(args.output, name, ending), {name: result}, args.format
            )
    elif not prints_as_it_goes(args):
        yield partial(write_formatted, args.output and place(args.output), results, args.format)
    if args.posteriors:
        posteriors = ((name, result.posteriors) for name, result in results.items())
        yield partial(write_ark, place(args.posteriors, ".ark"), posteriors)
    for name, result in results.items():
        if args.picture:
            from crossdiar.scoring.pictures import draw_timeline

            yield partial(draw_timeline, _own_file(args.picture, name, ".png"), result, result.seconds, name)
        if args.split:
            paths = _audio_files(args, name if len(audio) > 1 else None, result)
            yield partial(write_speakers, audio[name], result, paths, args.channel)


def prints_as_it_goes(args: Namespace) -> bool:
    return args.format == "rttm" and not (args.output or args.same_speakers)


def write_formatted(path: Path | None, results: Mapping[str, Diarization], kind: str) -> None:
    emit(path, formatted(results, kind).split("\n")[:-1])


def emit(path: Path | None, lines: Iterable[str]) -> None:
    if path:
        write_lines(path, lines)
    else:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()


def statistics_table(results: Mapping[str, Diarization]) -> str:
    from tabulate import tabulate

    rows = [
        [name, speaker, clock(own.seconds), f"{own.share:.0%}", own.turns, clock(own.overlap_seconds)]
        for name, result in results.items()
        for speaker, own in result.statistics().items()
    ]
    return tabulate(rows, ["Recording", "Speaker", "Talk", "Share", "Turns", "Overlap"], disable_numparse=bool(rows))


def _audio_files(args: Namespace, one_of_many: str | None, result: Diarization) -> dict[str, Path]:
    """A folder is one person to --speakers, so only a label that means one person in every recording gets one."""

    def stem(speaker: str) -> str:
        if not one_of_many:
            return file_name(speaker)
        if args.same_speakers or speaker in result.enrolled:
            return f"{file_name(speaker)}/{file_name(one_of_many)}"
        return file_name(f"{one_of_many}-{speaker}")

    return {speaker: args.split / f"{stem(speaker)}.wav" for speaker in result.speakers}


def _ending_of_each(args: Namespace) -> str | None:
    """Of each recording's own file. None where they all go into one."""
    if args.format == "txt" and args.output and args.output.is_dir():
        return ".txt"
    return _ENDINGS.get(args.format)


def _is_folder(path: Path) -> bool:
    return path.is_dir() or not (path.suffix or path.exists())


def _own_file(path: Path, recording: str, ending: str) -> Path:
    return path / (file_name(recording) + ending) if _is_folder(path) else path
