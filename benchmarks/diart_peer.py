"""Run diart with the large model's two networks on a folder of 16 kHz WAV files.

It writes LATENCY-NUMBER.rttm into the folder for each latency and each setting that is tried. The networks run once.
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import soundfile
import torch
import torchaudio
from pyannote.core import Annotation, SlidingWindow, SlidingWindowFeature

from crossdiar.data.fbank import Fbank
from crossdiar.models import hub, large, pyannet
from crossdiar.models.folder import load_large_segmenter
from crossdiar.models.speaker_folder import load_speaker_model

with patch.object(torchaudio, "set_audio_backend", create=True):  # diart calls this, which torchaudio has dropped
    from diart import SpeakerDiarization, SpeakerDiarizationConfig
    from diart.models import EmbeddingModel, SegmentationModel

RATE, WINDOW, STEP = 16000, 5, 0.5  # diart's own, in Hz and seconds
NEW_SPEAKER_DISTANCES, UPDATE_SHARE, THRESHOLD = (0.6, 0.75, 0.9), 0.3, 0.5


def load_models() -> dict[str, Any]:
    segmenter, speaker = load_large_segmenter(), load_speaker_model(hub.CAMPPLUS.path)
    fbank, network = Fbank(speaker.config.features), speaker.network

    def segment(samples: torch.Tensor) -> torch.Tensor:
        """The likeliest class, as diart takes it from a powerset model."""
        return torch.from_numpy(pyannet.POWERSET)[segmenter(samples[:, 0]).argmax(2)]

    def embed(samples: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """diart gives one window once for each local speaker, with the weights of that speaker's frames."""
        features = network.normalize(fbank(torch.nn.functional.pad(samples[0], (fbank.margin,) * 2, "reflect")))
        frames = network.backbone(features, None, lambda _, hidden: hidden).expand(len(weights), -1, -1)
        weights = torch.nn.functional.interpolate(weights[:, None], frames.shape[1])[:, 0]
        return network.centre(network.project(network.pooled_norm(network.pooling(frames, weights))))

    for model in segment, embed:
        model.to = lambda _, model=model: model  # type: ignore[union-attr]
    return {"segmentation": SegmentationModel(lambda: segment), "embedding": EmbeddingModel(lambda: embed)}


def windows_of(wav: Path) -> list[SlidingWindowFeature]:
    """Silence follows the recording, so that its end is decided at every latency."""
    samples = np.pad(soundfile.read(wav, dtype="float32")[0], (0, WINDOW * RATE))
    return [
        SlidingWindowFeature(
            samples[first : first + WINDOW * RATE, None], SlidingWindow(1 / RATE, 1 / RATE, first / RATE)
        )
        for first in range(0, len(samples) - WINDOW * RATE + 1, round(STEP * RATE))
    ]


def main() -> None:
    folder, latencies, models = Path(sys.argv[1]), list(map(float, sys.argv[2:])), load_models()
    first = SpeakerDiarization(SpeakerDiarizationConfig(**models))
    for wav in sorted(folder.glob("*.wav")):
        windows = windows_of(wav)
        batches = [torch.from_numpy(window.data)[None] for window in windows]
        segmentations = torch.cat([first.segmentation(batch) for batch in batches])
        embeddings = torch.cat([first.embedding(*pair) for pair in zip(batches, segmentations[:, None], strict=True)])
        for latency, (number, distance) in product(latencies, enumerate(NEW_SPEAKER_DISTANCES)):
            settings = {"tau_active": THRESHOLD, "rho_update": UPDATE_SHARE, "delta_new": distance}
            pipeline = SpeakerDiarization(SpeakerDiarizationConfig(**models, latency=latency, **settings))
            pipeline.segmentation = lambda *_, kept=segmentations: kept
            pipeline.embedding = lambda *_, kept=embeddings: kept
            pipeline.audio_aggregation = lambda _: None  # the audio under each result, which is not needed
            turns = Annotation(wav.stem)
            for part, _ in pipeline(windows):
                turns.update(part)
            with (folder / f"{latency:g}-{number}.rttm").open("a") as rttm:
                turns.support(large.PIPELINE.decoding.bridge_seconds).write_rttm(rttm)


if __name__ == "__main__":
    main()
