"""Find who spoke when, and with a transcript, who said what."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from crossdiar.cli.diarize_outputs import add_outputs, prints_as_it_goes, settle_outputs, write_formatted, write_results
from crossdiar.cli.options import add_diarizer, add_job, model_name, positive
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.result import Diarization
from crossdiar.core.shard import WHOLE
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_recordings
from crossdiar.speakers.linking import NO_EMBEDDING, same_speakers
from crossdiar.transcripts.attribution import attribute
from crossdiar.transcripts.reading import Transcripts

if TYPE_CHECKING:
    from crossdiar.speakers.enrolment import Enrolment


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "audio",
        nargs="+",
        type=Path,
        metavar="AUDIO",
        help="audio or video files, or data folders; - is standard input",
    )
    add_diarizer(parser)
    add("--num-speakers", type=positive, metavar="N", help="how many people talk")
    add("--min-speakers", type=positive, metavar="N", help="how many talk at least")
    add("--max-speakers", type=positive, metavar="N", help="how many talk at most")
    add("--channel", type=positive, metavar="N", help="take this channel, counted from 1; default: mix them down")
    add("--track", type=positive, metavar="N", help="take this sound track of a file that has several, from 1")
    add("--channels-are-speakers", action="store_true", help="each channel is one speaker, as in a stereo call")
    add(
        "--embedding",
        type=model_name,
        metavar="MODEL",
        help="another speaker model: large, included, a folder or an ONNX file",
    )
    add("--decoder", choices=["threshold", "k2"], help="how turns are made from activity; default: the model's")
    add(
        "--transcript",
        type=Path,
        metavar="FILE|DIR",
        help="a speech recogniser's JSON, SRT, WebVTT or CTM; or a folder of them, named after the recordings",
    )
    add("--speakers", type=Path, metavar="DIR", help="name these people: NAME.wav or NAME/*.wav")
    add("--same-speakers", action="store_true", help="give one person one label in all the recordings")
    add_outputs(parser)
    add_job(parser, default=None)


def run(args: Namespace) -> None:
    if args.same_speakers and args.job:
        raise CrossdiarError("--same-speakers needs all the recordings in one run; leave out --job")
    folder = open_recordings(args.audio, args.track)
    enrolment = args.speakers and _enrolment(args.speakers)
    settle_outputs(args, folder.audio, enrolment.files if enrolment else ())
    results: dict[str, Diarization] = {}
    faults = []
    try:
        for name, result in _diarize(args, folder, enrolment):
            results[name] = result
            if prints_as_it_goes(args):
                write_formatted(None, {name: result}, args.format)
    except CrossdiarError as error:
        if not results:
            raise
        faults.append(str(error))  # one bad file does not cost the others their results
    if args.same_speakers:
        results = same_speakers(results)
    if faults := faults + write_results(args, results, folder.audio, is_whole=not faults):
        raise CrossdiarError("\n".join(faults))


def _enrolment(folder: Path) -> Enrolment:
    from crossdiar.speakers.enrolment import Enrolment

    return Enrolment(folder)


def _diarize(args: Namespace, folder: DataFolder, enrolment: Enrolment | None) -> Iterator[tuple[str, Diarization]]:
    transcripts = args.transcript and Transcripts(args.transcript, folder.audio)
    from crossdiar.pipeline.batching import each_recording_on
    from crossdiar.pipeline.diarizer import Diarizer, refuse_beside_channels

    settings = [*args.set, *([f"decoding.decoder={args.decoder}"] if args.decoder else [])]
    diarizer = Diarizer.load(args.model, args.device, embedding=args.embedding, domain=args.domain, settings=settings)
    count = diarizer.speaker_count(args.num_speakers, args.min_speakers, args.max_speakers)
    if args.channels_are_speakers:
        refuse_beside_channels(count, args.channel)
    if args.same_speakers and not diarizer.stages.extractor:
        raise CrossdiarError(NO_EMBEDDING)
    if enrolment:  # a fault in it is every recording's, and so comes before them
        for stages in diarizer.stages, *diarizer.domains.values():
            enrolment.people(stages)
    segment = diarizer.segmenter_of(folder, args.channel)

    def diarize(name: str) -> Diarization:
        path, cues = transcripts.of(name) if transcripts else (None, None)
        if args.channels_are_speakers:
            result = diarizer.by_channel(folder.audio[name], enrolment)
        else:
            result = diarizer.decide(segment(name), name, count, enrolment)
        result.cues = cues and attribute(cues, result, path)
        return result

    return each_recording_on(diarizer.stages.device, (args.job or WHOLE).of(sorted(folder.audio)), diarize, "diarizing")
