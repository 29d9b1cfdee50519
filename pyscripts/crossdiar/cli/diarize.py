"""Find who spoke when, and print it as RTTM."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from crossdiar.cli.options import add_device, add_job, positive
from crossdiar.data.audacity import audacity_lines
from crossdiar.data.checks import each_recording
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_recordings
from crossdiar.data.rttm import rttm_lines
from crossdiar.data.sources import is_audio
from crossdiar.errors import CrossdiarError
from crossdiar.files import write_lines
from crossdiar.pretrained import DIARIZATION
from crossdiar.share import WHOLE

if TYPE_CHECKING:
    from crossdiar.inference.result import Diarization


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", type=Path, metavar="AUDIO", help="audio or video files, or data folders")
    add("--model", type=Path, default=DIARIZATION, metavar="DIR", help="a model folder; default: the included model")
    add("--domain", default="auto", metavar="NAME", help="of a model that has adapters, or `source`; default: by ear")
    add("--num-speakers", type=positive, metavar="N", help="how many people talk")
    add("--max-speakers", type=positive, metavar="N", help="how many talk at most")
    add("--channel", type=positive, metavar="N", help="take this channel, counted from 1; default: mix them down")
    add("--channels-are-speakers", action="store_true", help="each channel is one speaker, as in a stereo call")
    add("--embedding", type=Path, metavar="MODEL", help="a speaker model or an ONNX file, in place of the model's own")
    add("--decoder", choices=["threshold", "k2"], help="k2 finds the best path through an FSA; default: the model's")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="such as decoding.bridge_seconds=2")
    add_device(parser)
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output; with --job, FILE.J")
    add("--format", choices=["rttm", "json", "audacity"], help="default: json for an output named .json, else rttm")
    add("--posteriors", type=Path, metavar="ARK", help="also write each 100 ms's posteriors, as an ark with its scp")
    add("--picture", type=Path, metavar="FILE", help="also draw a timeline: .png, .svg or .pdf; for many, a folder")
    add_job(parser, default=None)


def run(args: Namespace) -> None:
    folder = open_recordings(args.audio)
    _settle_outputs(args, len(folder.audio))
    results: dict[str, Diarization] = {}
    try:
        for name, result in _diarize(args, folder):
            results[name] = result
            if not args.output and args.format == "rttm":
                _emit(None, rttm_lines({name: result}))
    except CrossdiarError:
        if results:  # one bad file does not cost the others their results
            _write(args, results)
        raise
    _write(args, results)


def _settle_outputs(args: Namespace, recordings: int) -> None:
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


def _diarize(args: Namespace, folder: DataFolder) -> Iterator[tuple[str, "Diarization"]]:
    from crossdiar.inference.diarizer import Diarizer

    settings = [*args.set, *([f"decoding.decoder={args.decoder}"] if args.decoder else [])]
    diarizer = Diarizer.load(args.model, args.device, embedding=args.embedding, domain=args.domain, settings=settings)
    diarizer.check_options(args.num_speakers, args.max_speakers, args.channel, args.channels_are_speakers)
    names = (args.job or WHOLE).of(sorted(folder.audio))
    if args.channels_are_speakers:
        yield from each_recording(names, lambda name: diarizer.by_channel(folder.audio[name]), "diarizing")
    else:
        for name, heard in diarizer.hear_folder(folder, names, args.channel):
            yield name, diarizer.decode(heard, name, args.num_speakers, args.max_speakers)


def _write(args: Namespace, results: Mapping[str, "Diarization"]) -> None:
    from crossdiar.data.feature_store import write_ark
    from crossdiar.inference.formats import as_json

    if args.format == "json":
        _emit(args.output, [as_json(results)])
    elif args.format == "audacity":
        for name, result in results.items():
            _emit(args.output and _own_file(args.output, name, ".txt"), audacity_lines(result))
    elif args.output:
        _emit(args.output, rttm_lines(results))
    if args.posteriors:
        write_ark(args.posteriors, ((name, result.posteriors) for name, result in results.items()))
    if args.picture:
        from crossdiar.scoring.pictures import draw_timeline

        for name, result in results.items():
            draw_timeline(_own_file(args.picture, name, ".png"), result, result.seconds, name)


def _emit(path: Path | None, lines: Iterable[str]) -> None:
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
