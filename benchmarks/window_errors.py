"""A segmenter's own errors: DER in windows, with the speakers mapped anew in each.

Clustering is left out. Training does not touch it, and its slips would hide differences of a few percent.
"""

from pathlib import Path

import numpy as np

from benchmarks.accuracy import COLLAR
from crossdiar.config import DecodingConfig
from crossdiar.core.activity import Activity
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio
from crossdiar.data.layouts import open_folder
from crossdiar.models.choice import Model
from crossdiar.pipeline.binarization import binarize
from crossdiar.pipeline.loading import load_segmenter
from crossdiar.pipeline.segmentation import Segmenter
from crossdiar.pipeline.windows import Block, cut_blocks
from crossdiar.scoring.der import Errors, diarization_errors

BATCH = 16
DECODING = DecodingConfig()  # for every model alike: to tune it would take labels beyond the budget


class Windowed:
    """The first so many recordings of a labelled folder, cut up for the models that are adapted from `start`."""

    def __init__(self, path: Path, start: Model, recordings: int) -> None:
        assert start.config.linking
        folder, segmenter = open_folder(path), _segmenter(start)
        self.turns, self.regions, self.blocks = folder.turns, folder.labelled_regions(), dict[str, list[Block]]()
        frames, rate = round(start.config.linking.window_seconds * segmenter.frame_rate), segmenter.sample_rate
        for name in sorted(self.regions)[:recordings]:
            samples = read_audio(folder.audio[name], rate)[0]
            self.blocks[name] = list(cut_blocks([samples], rate, segmenter.frame_rate, frames, frames, BATCH))

    def errors(self, model: Model) -> dict[str, Errors]:
        segmenter = _segmenter(model)
        return {name: self._errors_in(name, segmenter) for name in self.blocks}

    def _errors_in(self, name: str, segmenter: Segmenter) -> Errors:
        """Each window is scored as a recording of its own."""
        reference, found, regions, rate = {}, {}, {}, segmenter.frame_rate
        for block in self.blocks[name]:
            seconds = block.windows.frames / rate
            for start, talking in zip(block.windows.starts / rate, segmenter(block).talking(), strict=True):
                labelled = [(max(begin - start, 0), min(end - start, seconds)) for begin, end in self.regions[name]]
                if labelled := [(begin, end) for begin, end in labelled if begin < end]:
                    regions[window := str(start)] = labelled
                    found[window] = list(binarize(Activity(talking.astype(np.float32), rate), seconds, DECODING))
                    reference[window] = [
                        Turn(max(turn.start - start, 0), turn.end - start, turn.speaker)
                        for turn in self.turns[name]
                        if turn.end > start and turn.start < start + seconds
                    ]
        return sum(diarization_errors(reference, found, regions, COLLAR).values(), Errors())


def _segmenter(model: Model) -> Segmenter:
    return load_segmenter(model._replace(embedding=None), "cpu")
