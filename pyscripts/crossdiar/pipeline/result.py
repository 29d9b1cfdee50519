"""What `Diarizer` returns: a diarization, and all that can be made of it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from crossdiar.clustering.names import People, name_clusters
from crossdiar.core.files import write_text
from crossdiar.core.result import SHORTEST_TURN_SECONDS, Diarization
from crossdiar.data.audio import Audio, as_audio
from crossdiar.data.sources import as_id
from crossdiar.pipeline.formats import format_of, formatted
from crossdiar.pipeline.splitting import file_name, write_speakers
from crossdiar.transcripts.attribution import attribute
from crossdiar.transcripts.reading import Transcript, read_transcript
from crossdiar.transcripts.writing import cues_of

if TYPE_CHECKING:
    from lhotse import SupervisionSet
    from pyannote.core import Annotation

UNNAMED = "recording"


class Result(Diarization):
    @classmethod
    def of(cls, diarization: Diarization) -> Self:
        result = cls(diarization, diarization.speakers, diarization.posteriors, diarization.seconds)
        vars(result).update(vars(diarization))
        return result

    def with_transcript(self, transcript: Transcript, recording: str | None = None) -> Self:
        """A copy that has `cues`, from a file or from what a recogniser returns. `recording` is an id in a CTM."""
        result, name = self.of(self), transcript if isinstance(transcript, str | os.PathLike) else "the transcript"
        result.cues = attribute(read_transcript(transcript, recording), self, name)
        return result

    def named(self, people: People) -> Self:
        """A copy in which enrolled people have their names. A name that two speakers would get goes to neither."""
        if not self.embeddings:
            return self
        seconds = np.array([self.statistics()[speaker].seconds for speaker in self.embeddings])
        names = name_clusters(np.stack([*self.embeddings.values()]), seconds, people)
        pairs = zip(self.embeddings, names, strict=True)
        sure = {speaker: name for speaker, name in pairs if name and [*names, *self.speakers].count(name) == 1}
        result = self.renamed(sure)
        result.enrolled += sure.values()
        return result

    def format(self, kind: str = "txt", recording: str = UNNAMED) -> str:
        """As `rttm`, `json`, `audacity`, `txt`, `csv`, `srt` or `vtt`."""
        return formatted({as_id(recording): self}, kind)

    def write(self, path: Path | str, kind: str | None = None, recording: str | None = None) -> None:
        """By default the file's ending tells the format, and its name the recording's id."""
        write_text(path := Path(path), self.format(kind or format_of(path), recording or path.stem))

    def split(
        self,
        audio: Audio,
        folder: Path | str,
        *,
        sample_rate: int | None = None,
        channel: int | None = None,
        track: int | None = None,
    ) -> dict[str, Path]:
        """Write each speaker's part of the audio that was diarized as `NAME.wav`, and return the files."""
        paths = {speaker: Path(folder, f"{file_name(speaker)}.wav") for speaker in self.speakers}
        write_speakers(as_audio(audio, sample_rate, track), self, paths, channel)
        return paths

    def to_pyannote(self, recording: str | None = None) -> Annotation:
        """It needs the package pyannote.core."""
        from pyannote.core import Annotation, Segment

        annotation = Annotation(recording)
        for track, (start, end, speaker) in enumerate(self):
            annotation[Segment(start, end), track] = speaker
        return annotation

    def to_lhotse(self, recording: str = UNNAMED) -> SupervisionSet:
        """A supervision for each turn or, with a transcript, for each cue, with its text and its words' times."""
        from lhotse import SupervisionSegment, SupervisionSet
        from lhotse.supervision import AlignmentItem

        supervisions = []
        for number, (start, end, text, words, speaker) in enumerate(cues_of(self)):
            # lhotse refuses a supervision that has no length, or that ends after its recording.
            start = max(min(start, self.seconds - SHORTEST_TURN_SECONDS), 0)
            duration = max(min(end, self.seconds) - start, SHORTEST_TURN_SECONDS)
            items = [AlignmentItem(word.text, word.start, round(word.end - word.start, 6)) for word in words]
            supervision = SupervisionSegment(f"{recording}-{number:06d}", recording, start, round(duration, 6))
            supervision.speaker, supervision.text = speaker, text or None
            supervision.alignment = {"word": items} if items else None
            supervisions.append(supervision)
        return SupervisionSet.from_segments(supervisions)
