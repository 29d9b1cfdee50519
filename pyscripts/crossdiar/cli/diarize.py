"""Find who spoke when, and print it as RTTM."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from crossdiar.cli.diarize_outputs import add_outputs, emit, settle_outputs, write_results
from crossdiar.cli.options import add_device, add_job, model_name, positive
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.shard import WHOLE
from crossdiar.data.checks import each_recording
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_recordings
from crossdiar.data.rttm import rttm_lines

if TYPE_CHECKING:
    from crossdiar.core.result import Diarization


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "audio",
        nargs="+",
        type=Path,
        metavar="AUDIO",
        help="audio or video files, or data folders; - is standard input",
    )
    add("--model", type=model_name, help="large (the default), included, or a model folder")
    add("--domain", default="auto", metavar="NAME", help="of a model that has adapters, or `source`; default: by ear")
    add("--num-speakers", type=positive, metavar="N", help="how many people talk")
    add("--min-speakers", type=positive, metavar="N", help="how many talk at least")
    add("--max-speakers", type=positive, metavar="N", help="how many talk at most")
    add("--channel", type=positive, metavar="N", help="take this channel, counted from 1; default: mix them down")
    add("--track", type=positive, metavar="N", help="take this sound track of a file that has several, from 1")
    add("--channels-are-speakers", action="store_true", help="each channel is one speaker, as in a stereo call")
    add("--embedding", type=model_name, metavar="MODEL", help="another: large, included, a folder or an ONNX file")
    add("--decoder", choices=["threshold", "k2"], help="k2 finds the best path through an FSA; default: the model's")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="such as decoding.bridge_seconds=2")
    add_device(parser)
    add_outputs(parser)
    add_job(parser, default=None)


def run(args: Namespace) -> None:
    folder = open_recordings(args.audio, args.track)
    settle_outputs(args, folder.audio)
    results: dict[str, Diarization] = {}
    try:
        for name, result in _diarize(args, folder):
            results[name] = result
            if not args.output and args.format == "rttm":
                emit(None, rttm_lines({name: result}))
    except CrossdiarError:
        if results:  # one bad file does not cost the others their results
            write_results(args, results)
        raise
    write_results(args, results)


def _diarize(args: Namespace, folder: DataFolder) -> Iterator[tuple[str, "Diarization"]]:
    from crossdiar.pipeline.diarizer import Diarizer, refuse_beside_channels

    settings = [*args.set, *([f"decoding.decoder={args.decoder}"] if args.decoder else [])]
    diarizer = Diarizer.load(args.model, args.device, embedding=args.embedding, domain=args.domain, settings=settings)
    count = diarizer.speaker_count(args.num_speakers, args.min_speakers, args.max_speakers)
    names = (args.job or WHOLE).of(sorted(folder.audio))
    if args.channels_are_speakers:
        refuse_beside_channels(count, args.channel)
        yield from each_recording(names, lambda name: diarizer.by_channel(folder.audio[name]), "diarizing")
    else:
        for name, segmented in diarizer.segment_folder(folder, names, args.channel):
            yield name, diarizer.decide(segmented, name, count)
