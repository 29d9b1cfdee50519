"""Find who spoke when, and print it as RTTM."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from crossdiar.cli.options import add_job, positive
from crossdiar.data.layouts import open_recordings
from crossdiar.data.rttm import rttm_lines, write_rttm
from crossdiar.data.sources import is_audio
from crossdiar.errors import CrossdiarError
from crossdiar.share import WHOLE


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", nargs="+", type=Path, metavar="AUDIO", help="audio or video files, or data folders")
    add(
        "--model", type=Path, required=True, metavar="DIR", help="a model folder, such as exp/demo/tuned/adapted/target"
    )
    add("--num-speakers", type=positive, metavar="N", help="how many people talk")
    add("--max-speakers", type=positive, metavar="N", help="how many talk at most")
    add("--channel", type=positive, metavar="N", help="take this channel, counted from 1; default: mix them down")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output; with --job, FILE.J")
    add_job(parser, default=None)


def run(args: Namespace) -> None:
    from crossdiar.inference.diarizer import Diarizer

    if args.output and is_audio(args.output):  # as in `-o *.wav`
        raise CrossdiarError(f"{args.output}: the output is RTTM, and would replace this audio file")
    if args.output and args.job:
        args.output = args.output.with_name(f"{args.output.name}.{args.job.job}")
    folder = open_recordings(args.audio)
    diarizer = Diarizer.load(args.model, args.device)
    diarizer.check_count(args.num_speakers)
    results = {}
    try:
        for name, heard in diarizer.hear_folder(folder, (args.job or WHOLE).of(sorted(folder.audio)), args.channel):
            results[name] = diarizer.decode(heard, name, args.num_speakers, args.max_speakers)
            if not args.output:
                print(*(f"{line}\n" for line in rttm_lines({name: results[name]})), sep="", end="", flush=True)
    except CrossdiarError:
        if args.output and results:  # one bad file does not cost the others their results
            write_rttm(args.output, results)
        raise
    if args.output:
        write_rttm(args.output, results)
