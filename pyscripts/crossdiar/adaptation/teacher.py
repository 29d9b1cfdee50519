"""Who talks when in each excerpt: by the user's labels, by another diarizer, or else by the model itself."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.clustering.labels import SpeakerCount
from crossdiar.core.activity import paint
from crossdiar.core.progress import progress
from crossdiar.core.result import Diarization
from crossdiar.core.turns import Turn
from crossdiar.data.labels import as_arrays
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.stages import Segmented

CLEAR_SPEECH = 0.9

Labels = Mapping[Path, np.ndarray]  # for each audio file, frames by speakers: how likely it is that they talk


def segment_excerpts(diarizer: Diarizer, excerpts: Sequence[Excerpt]) -> dict[Excerpt, Segmented]:
    return {excerpt: diarizer.segment(excerpt.path) for excerpt in progress(excerpts, "diarizing")}


def teach(
    diarizer: Diarizer,
    segmented: Mapping[Excerpt, Segmented],
    known: Mapping[Excerpt, list[Turn]],
    num_speakers: int | None,
) -> Labels:
    """A part of a recording may lack some of its speakers, so for it `num_speakers` is only a limit."""
    labels = {}
    for excerpt, own in segmented.items():
        if excerpt in known:
            labels[excerpt.path] = _frames_of(known[excerpt], excerpt.seconds)
        else:
            count = SpeakerCount(num_speakers if excerpt.whole else 1, num_speakers) if num_speakers else None
            labels[excerpt.path] = diarizer.stages.activity(own, count).at_rate(OUTPUTS_PER_SECOND, own.seconds).values
    return labels


def clear_speech_seconds(results: Mapping[Excerpt, Diarization], known: Mapping[Excerpt, list[Turn]]) -> float:
    labels = (_frames_of(known[each], each.seconds) if each in known else results[each].posteriors for each in results)
    return sum(int((talking.sum(1) > CLEAR_SPEECH).sum()) for talking in labels) / OUTPUTS_PER_SECOND


def _frames_of(turns: Sequence[Turn], seconds: float) -> np.ndarray:
    spans, columns = as_arrays(turns)
    starts, ends = spans.T * OUTPUTS_PER_SECOND
    shape = (int(np.ceil(seconds * OUTPUTS_PER_SECOND)), columns.max(initial=0) + 1)
    return paint(starts, ends, columns, shape).astype(np.float32)
