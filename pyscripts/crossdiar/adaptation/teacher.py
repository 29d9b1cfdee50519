"""Who talks when in each excerpt: by turns that are known, or else by a model."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from crossdiar.adaptation.diarizing import CachedDiarizer, count_in
from crossdiar.adaptation.excerpts import Excerpt, Turns
from crossdiar.core.activity import Activity, paint
from crossdiar.core.turns import Turn
from crossdiar.data.fbank import Fbank
from crossdiar.data.labels import as_arrays

CLEAR_SPEECH = 0.9

Labels = Mapping[Path, Activity]  # for each audio file


def teach(teacher: CachedDiarizer, excerpts: Sequence[Excerpt], known: Turns, num_speakers: int | None) -> Labels:
    segmented, labels = teacher.segment([each for each in excerpts if each not in known]), {}
    for excerpt in excerpts:
        if excerpt in known:
            labels[excerpt.path] = activity_of(known[excerpt], excerpt.seconds, Fbank.frame_rate)
        else:
            labels[excerpt.path] = teacher.diarizer.stages.activity(segmented[excerpt], count_in(excerpt, num_speakers))
    return labels


def clear_speech_seconds(labels: Labels) -> float:
    return sum(int((values.sum(1) > CLEAR_SPEECH).sum()) / rate for values, rate in labels.values())


def activity_of(turns: Sequence[Turn], seconds: float, frame_rate: float) -> Activity:
    spans, columns = as_arrays(turns)
    starts, ends = spans.T * frame_rate
    shape = (math.ceil(seconds * frame_rate - 1e-6), columns.max(initial=0) + 1)
    return Activity(paint(starts, ends, columns, shape).astype(np.float32), frame_rate)
