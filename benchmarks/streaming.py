"""Streaming: DER against latency beside the offline pipeline and diart, and speed and memory over hours.

Run it as `benchmarks/run.sh streaming accuracy FOLDER...` or `benchmarks/run.sh streaming speed FOLDER`.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate

from benchmarks.harness import output_of
from crossdiar import Diarizer, StreamingDiarizer
from crossdiar.core.allocator import keep_freed_memory
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.labels import speakers_in
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_rttm
from crossdiar.scoring.der import Errors, diarization_errors

COLLAR, RATE, PARTS = 0.25, 16000, 6

Found = Mapping[str, Sequence[Turn]]


def accuracy(args: argparse.Namespace) -> None:
    folders = [open_folder(path.absolute()) for path in args.folders]
    folders = [each.subset(sorted(each.audio)[args.talks]) if each.simulated else each for each in folders]
    rows = []
    for model in args.models:
        run: Callable[[DataFolder], dict[str, Found]] = partial(_diart, args.latencies)
        if model != "diart":
            run = partial(_ours, Diarizer.load(model, "cpu"), args.latencies)
        results = [run(folder) for folder in folders]
        for latency in results[0]:
            scores = [_score(folder, own[latency]) for folder, own in zip(folders, results, strict=True)]
            pooled = sum((errors for errors, _ in scores), Errors())
            cells = [f"{_der(errors):.1f} ({labels})" for errors, labels in scores]
            rows.append([model, latency, *cells, _der(pooled)])
    names = [f"{each.path.name} ({sum(len(speakers_in(own)) for own in each.turns.values())})" for each in folders]
    print("DER in %, and in brackets the speakers of all the recordings together")
    print(tabulate(rows, ["Model", "Latency", *names, "Pooled"], "github", floatfmt=".1f"))


def _ours(diarizer: Diarizer, latencies: Sequence[float], folder: DataFolder) -> dict[str, Found]:
    def streamed(name: str, latency: float) -> list[Turn]:
        samples, rate = read_audio(folder.audio[name], diarizer.stages.sample_rate)
        stream = StreamingDiarizer(diarizer, rate, latency)
        return stream.push(samples) + stream.flush()

    found: dict[str, Found] = {
        f"{each:g} s": {name: streamed(name, each) for name in folder.audio} for each in latencies
    }
    return found | {
        "offline": {name: diarizer.decide(diarizer.segment(own), name) for name, own in folder.audio.items()}
    }


def _diart(latencies: Sequence[float], folder: DataFolder) -> dict[str, Found]:
    """Its best of several settings for each set and latency, which favours it."""
    with tempfile.TemporaryDirectory() as work:
        for name, source in folder.audio.items():
            write_audio(Path(work, f"{name}.wav"), *read_audio(source, RATE))
        output_of(sys.executable, "-m", "benchmarks.diart_peer", work, *latencies)
        tried = {each: list(map(read_rttm, sorted(Path(work).glob(f"{each:g}-*.rttm")))) for each in latencies}
    return {f"{each:g} s": min(own, key=lambda found: _der(_score(folder, found)[0])) for each, own in tried.items()}


def _score(folder: DataFolder, found: Found) -> tuple[Errors, int]:
    errors = diarization_errors(folder.turns, found, folder.labelled_regions(), COLLAR)
    return sum(errors.values(), Errors()), sum(len(speakers_in(own)) for own in found.values())


def _der(errors: Errors) -> float:
    return errors.percent(errors.miss + errors.false_alarm + errors.confusion)


def speed(args: argparse.Namespace) -> None:
    """The folder's recordings, one after another and over again, are one stream at 16 kHz."""
    torch.set_num_threads(1)
    audio = np.concatenate([read_audio(source, RATE)[0] for source in open_folder(args.folder).audio.values()])
    blocks = audio[: len(audio) // (size := round(args.block * RATE)) * size].reshape(-1, size)
    stream, rows, names = StreamingDiarizer(Diarizer.load(args.model, "cpu"), RATE, args.latency), [], set()
    for numbers in np.array_split(np.arange(round(3600 * args.hours / args.block)), PARTS):
        seconds = np.zeros(len(numbers))
        for place, number in enumerate(numbers):
            began = time.process_time()
            names |= {turn.speaker for turn in stream.push(blocks[number % len(blocks)])}
            seconds[place] = time.process_time() - began
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
        slowest = 1000 * np.quantile(seconds, [0.99, 1])
        minutes, megabytes = (numbers[-1] + 1) * args.block / 60, (resident - audio.nbytes) / 2**20
        rows.append([minutes, args.block / seconds.mean(), *slowest, megabytes, len(names)])
    print(f"CPU time on one thread, in blocks of {1000 * args.block:g} ms; memory leaves out the benchmark's audio")
    headers = ["Up to minute", "Times real time", "99th percentile, ms", "Slowest, ms", "Memory, MB", "Labels"]
    print(tabulate(rows, headers, "github", floatfmt=".0f"))


def _slice(text: str) -> slice:
    return slice(*map(int, text.split(":")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh streaming", description=__doc__)
    jobs = parser.add_subparsers(required=True)
    (job := jobs.add_parser("accuracy")).set_defaults(run=accuracy)
    job.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    job.add_argument("--models", nargs="+", default=["large", "included"], help="also a model folder, or diart")
    job.add_argument("--latencies", nargs="+", type=float, default=[2])
    job.add_argument(
        "--talks", type=_slice, default=slice(None), metavar="A:B:STEP", help="of a simulated folder, as Python slices"
    )
    (job := jobs.add_parser("speed")).set_defaults(run=speed)
    job.add_argument("folder", type=Path)
    job.add_argument("--model", default="included")
    job.add_argument("--hours", type=float, default=6)
    job.add_argument("--latency", type=float, default=2)
    job.add_argument("--block", type=float, default=0.5, metavar="SECONDS")
    keep_freed_memory()  # as the command line does
    (args := parser.parse_args()).run(args)


if __name__ == "__main__":
    main()
