"""The same jobs done with lhotse. It runs as a process of its own, takes one JSON argument, and prints JSON."""

import json
import random
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import lhotse
import numpy as np
import torch
from lhotse.workflows import ConversationalMeetingSimulator, SpeakerIndependentMeetingSimulator

from benchmarks.stock import StockEend, stock_step

SAMPLE_RATE = 8000


class Mixtures:
    def __init__(self, corpus: Path, method: str) -> None:
        manifests = (lhotse.load_manifest(corpus / f"{name}.jsonl.gz") for name in ("recordings", "supervisions"))
        self.utterances = lhotse.CutSet.from_manifests(*manifests).trim_to_supervisions().to_eager()
        self.noises, self.rooms = (
            [lhotse.Recording.from_file(file) for file in sorted((corpus / kind).iterdir())]
            for kind in ("noises", "rooms")
        )
        conversation = ConversationalMeetingSimulator(same_spk_pause=0.5, diff_spk_pause=0.6, diff_spk_overlap=0.6)
        self.simulator = conversation if method == "sc" else SpeakerIndependentMeetingSimulator(scale=2)
        self.fbank = lhotse.Fbank(lhotse.FbankConfig(sampling_rate=SAMPLE_RATE, num_filters=80, high_freq=0))

    def draw(self, count: int, seed: int) -> Iterator[Any]:
        """lhotse's own `reverberate` fails when given responses, so each speaker's track is given its room here."""
        rng = random.Random(seed)
        limits = {"max_duration_per_speaker": None, "max_utterances_per_speaker": 15}
        for cut in self.simulator.simulate(self.utterances, num_meetings=count, seed=seed, **limits):
            tracks = [
                replace(track, cut=track.cut.reverb_rir(rng.choice(self.rooms))) if rng.random() < 0.5 else track
                for track in cut.tracks
            ]
            cut, noise = replace(cut, tracks=tracks), rng.choice(self.noises).to_cut()
            looped = noise
            while looped.duration < cut.duration:
                looped = looped.append(noise)
            yield cut.mix(looped.truncate(duration=cut.duration), snr=rng.choice([5, 10, 15, 20]))

    def features(self, cut: Any) -> np.ndarray:
        return self.fbank.extract(cut.load_audio() * 32768, SAMPLE_RATE)


def simulate(corpus: str, method: str, count: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    mixtures = Mixtures(Path(corpus), method)
    mixtures.features(next(mixtures.draw(1, seed=1)))
    began = time.perf_counter()
    frames = sum(len(mixtures.features(cut)) for cut in mixtures.draw(count, seed=0))
    seconds = time.perf_counter() - began
    return {
        "seconds": seconds,
        "frames": frames,
        "probe": mixtures.features(mixtures.noises[0].to_cut())[10:20].tolist(),
    }


class _Chunks(torch.utils.data.IterableDataset[tuple[np.ndarray, np.ndarray]]):
    def __init__(self, mixtures: Mixtures, seconds: float) -> None:
        self.mixtures, self.seconds = mixtures, seconds

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Whole mixtures are rendered and then cut, so the last chunk of each overlaps the one before."""
        frames = round(self.seconds * 100)
        while True:
            for cut in self.mixtures.draw(8, seed=random.randrange(2**31)):
                features = self.mixtures.features(cut)
                talking = cut.speakers_audio_mask(min_speaker_dim=2)[:, 400::800].T.astype(np.float32)
                last = min(len(features) // 10, len(talking)) * 10 - frames
                for start in (min(start, last) for start in range(0, len(features), frames) if last >= 0):
                    yield features[start : start + frames], talking[start // 10 : (start + frames) // 10]


def train(
    corpus: str, model: dict, batch: int, seconds: float, steps: int, device: str, workers: int
) -> dict[str, Any]:
    network = StockEend(**model).to(device)
    optimizer = torch.optim.Adam(network.parameters(), 1e-4)
    batches = iter(
        torch.utils.data.DataLoader(_Chunks(Mixtures(Path(corpus), "sm"), seconds), batch, num_workers=workers)
    )
    frames, began = 0, 0.0
    # The workers' head start is used up first, so that the timed steps see their lasting rate.
    for step in range(-2 * workers, steps):
        if step == 0:
            network.head.bias.sum().item()  # waits for the GPU
            frames, began = 0, time.perf_counter()
        features, labels = next(batches)
        stock_step(network, optimizer, features.to(device), labels.to(device))
        frames += features.shape[0] * features.shape[1]
    network.head.bias.sum().item()
    return {"seconds": time.perf_counter() - began, "frames": frames}


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    print(json.dumps((train if job.pop("job") == "train" else simulate)(**job)))
