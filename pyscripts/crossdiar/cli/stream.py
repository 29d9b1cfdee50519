"""Diarize live audio, and print each turn as soon as it is final."""

import json
import logging
import signal
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

import numpy as np

from crossdiar.cli.diarize_outputs import emit
from crossdiar.cli.options import add_diarizer, positive
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_blocks
from crossdiar.data.decoding import Blocks, holds_audio
from crossdiar.data.live import read_live
from crossdiar.data.rttm import rttm_lines
from crossdiar.data.source_kinds import STDIN, on_track
from crossdiar.data.sources import as_id, name_recordings

BLOCK_SECONDS, MOST_WAITING_BLOCKS = 0.1, 3000  # once these wait, the writer of the pipe has to wait too
BEHIND_SECONDS = 5.0  # of backlog, before it is mentioned; it is mentioned again each time it has doubled
_WAKE_SECONDS = 0.1  # while the pipe stalls, to look for Ctrl-C

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", type=Path, metavar="AUDIO", help="- for standard input, a named pipe, or a file")
    add("--rate", type=positive, metavar="HZ", help="the input is 16-bit little-endian mono samples at this rate")
    add("--latency", type=float, default=2, metavar="S", help="how much later audio a decision may use: 0.5 to 10 (2)")
    add_diarizer(parser)
    add("--speakers", type=Path, metavar="DIR", help="people to call by name: NAME.wav or NAME/*.wav")
    add("--num-speakers", type=positive, metavar="N", help="how many people will talk")
    add("--max-speakers", type=positive, metavar="N", help="how many talk at most")
    add("--track", type=positive, metavar="N", help="take this sound track of a stream that has several, from 1")
    add("--format", choices=["rttm", "json"], default="rttm", help="JSON is one object a line")


def run(args: Namespace) -> int:
    recording = "stdin" if args.audio == STDIN else next(iter(name_recordings([args.audio])))
    reader = _Reader(_blocks(args.audio, args.rate, args.track))  # first, to lose no audio while the model loads

    from crossdiar.pipeline.diarizer import Diarizer
    from crossdiar.pipeline.streaming import StreamingDiarizer, check_settings
    from crossdiar.speakers.enrolment import Enrolment

    check_settings(args.latency, args.rate)
    speakers = Enrolment(args.speakers) if args.speakers else None
    diarizer = Diarizer.load(args.model, args.device, domain=args.domain, settings=args.set)
    diarizer.speaker_count(args.num_speakers, None, args.max_speakers)  # a wrong count need not wait for audio
    stream, backlog = None, _Backlog()
    usual_handler = signal.signal(signal.SIGINT, reader.interrupt)
    try:
        for samples, rate in reader:
            stream = stream or StreamingDiarizer(
                diarizer,
                rate,
                args.latency,
                num_speakers=args.num_speakers,
                max_speakers=args.max_speakers,
                speakers=speakers,
            )
            began = time.monotonic()
            _print(stream.push(samples), recording, args.format)
            backlog.add(time.monotonic() - began - len(samples) / rate)
        _print(stream.flush() if stream else [], recording, args.format)
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    if reader.error:
        raise reader.error
    return 130 if reader.interrupted else 0


def _blocks(path: Path, rate: int | None, track: int | None) -> Blocks:
    if path == STDIN:
        yield from read_live(0, "standard input", rate, track)
    elif path.is_fifo() or (rate and not holds_audio(path)):
        with path.open("rb") as file:
            yield from read_live(file.fileno(), str(path), rate, track)
    else:
        yield from read_blocks(on_track(path, track))


def _print(turns: Sequence[Turn], recording: str, form: str) -> None:
    if form == "rttm":
        emit(None, rttm_lines({recording: [turn._replace(speaker=as_id(turn.speaker)) for turn in turns]}))
    else:
        rows = ({"start": round(start, 3), "end": round(end, 3), "speaker": name} for start, end, name in turns)
        emit(None, (json.dumps(row, ensure_ascii=False) for row in rows))


class _Reader:
    """Reads in a thread of its own, so that a recorder's pipe does not fill up while the networks run."""

    def __init__(self, blocks: Blocks) -> None:
        self._waiting = Queue[tuple[np.ndarray, int] | None](MOST_WAITING_BLOCKS)
        self.error: Exception | None = None  # that ended the input. The audio before it is still diarized
        self.interrupted = False
        Thread(target=self._read, args=(blocks,), daemon=True).start()

    def __iter__(self) -> Iterator[tuple[np.ndarray, int]]:
        """After Ctrl-C, it ends with the audio that has been read."""
        while not (self.interrupted and self._waiting.empty()):
            with suppress(Empty):
                if (block := self._waiting.get(timeout=_WAKE_SECONDS)) is None:
                    return
                yield block

    def interrupt(self, *_: object) -> None:
        """The first Ctrl-C lets the last turn out, and a second stops at once."""
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True

    def _read(self, blocks: Blocks) -> None:
        try:
            for samples, rate in blocks:
                for first in range(0, len(samples), size := max(round(BLOCK_SECONDS * rate), 1)):
                    if self.interrupted:
                        return
                    self._waiting.put((samples[first : first + size], rate))
        except Exception as error:
            self.error = error
        self._waiting.put(None)


class _Backlog:
    """How far behind it would be if the audio came at its own pace, so that a file that is piped in raises no alarm."""

    def __init__(self) -> None:
        self._seconds, self._mention_at = 0.0, BEHIND_SECONDS

    def add(self, seconds: float) -> None:
        self._seconds = max(self._seconds + seconds, 0)
        if self._seconds >= self._mention_at:
            advice = "a longer --latency or --model included is quicker"
            log.warning("warning: %.0f s behind the audio; nothing is dropped, and %s", self._seconds, advice)
            self._mention_at = 2 * self._seconds
        elif not self._seconds:
            self._mention_at = BEHIND_SECONDS
