"""Results as text to read and as CSV. Without a transcript, each turn is a cue with no words."""

import csv
import io
from collections.abc import Iterable, Mapping
from itertools import groupby

from crossdiar.core.result import Diarization
from crossdiar.core.spreadsheets import as_cell
from crossdiar.core.turns import Cue
from crossdiar.transcripts.cues import joined


def cues_of(result: Diarization) -> list[Cue]:
    return (
        [Cue(start, end, "", speaker=speaker) for start, end, speaker in result] if result.cues is None else result.cues
    )


def as_text(cues: Iterable[Cue]) -> str:
    """A paragraph for all that someone says until another talks."""
    paragraphs = []
    for speaker, group in groupby(cues, lambda cue: cue.speaker):
        own = list(group)
        times = f"({clock(own[0].start)} to {clock(max(cue.end for cue in own))})"
        lines = f"{speaker} {times}" if speaker else times, joined(cue.text for cue in own)
        paragraphs.append("".join(f"{line}\n" for line in lines if line))
    return "\n".join(paragraphs)


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


def as_csv(results: Mapping[str, Diarization]) -> str:
    writer = csv.writer(table := io.StringIO(), lineterminator="\n")
    writer.writerow(["recording", "start", "end", "speaker", "text"])
    for name, result in results.items():
        for start, end, text, _, speaker in cues_of(result):
            writer.writerow([as_cell(name), f"{start:.3f}", f"{end:.3f}", as_cell(speaker or ""), as_cell(text)])
    content = table.getvalue()
    return content if content.isascii() else f"\ufeff{content}"  # without the mark, Excel takes it for a code page


def with_speaker(cue: Cue) -> str:
    return ": ".join(filter(None, (cue.speaker, cue.text)))
