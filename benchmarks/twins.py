"""Users' commands with our Fbank and ark writer, and with lhotse's and kaldiio's in their place.

A twin of a library call is kept only while a command gains half again by it. Run as a module, this is `crossdiar` with
one library put in: python3 -m benchmarks.twins lhotse|kaldiio|ours ARGUMENTS...
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Comparison, peak_of, time_in_turn
from crossdiar.cli.main import main
from crossdiar.data.audio import INT16_SCALE, write_audio

RATE, GAIN, ROUNDS = 16000, 1.5, 2
BLOCK_FRAMES = 1024  # lhotse's layer is given blocks that fit the cache, as ours is


def use_lhotse() -> None:
    import torch
    from lhotse.features.kaldi.layers import Wav2LogFilterBank

    from crossdiar.data.fbank import Fbank

    @cache
    def layer(rate: int, bins: int) -> Any:
        return Wav2LogFilterBank(rate, num_filters=bins, high_freq=0, snip_edges=True)

    def call(self: Fbank, audio: Any) -> Any:
        starts = range(0, audio.shape[1] - self.length + 1, BLOCK_FRAMES * self.shift)
        blocks = (audio[:, start : start + self.samples_needed(BLOCK_FRAMES)] * INT16_SCALE for start in starts)
        lhotses = layer(self.config.sample_rate, self.config.num_bins)
        features = torch.cat([lhotses(torch.as_tensor(block)) for block in blocks], dim=1)
        return features if torch.is_tensor(audio) else features.numpy()

    Fbank.__call__ = call  # type: ignore[method-assign]


def use_kaldiio() -> None:
    import kaldiio

    from crossdiar.simulation import storing

    def write_features(
        path: Path, job: int, names: Sequence[str], blocks_of: Callable[[str], Iterable[np.ndarray]], bins: int
    ) -> None:
        path.mkdir(exist_ok=True)
        with (path / f"feats.{job}.ark").open("wb") as ark, (path / f"feats.{job}.scp").open("w") as scp:
            for name in names:
                kaldiio.save_ark(ark, {name: np.concatenate(list(blocks_of(name)))}, scp)

    storing.write_features = write_features


def measure(work: Path, device: str) -> list[Comparison]:
    from crossdiar.data.feature_store import FeatureStore

    minute = np.random.default_rng(0).normal(0, 0.05, 60 * RATE).astype(np.float32)
    for name, minutes, count in ("calls", 5, 24), ("long", 120, 1), ("call", 5, 1):
        for number in range(count):
            write_audio(work / name / f"{number}.wav", np.tile(minute, minutes), RATE)

    def command(way: str, *words: object) -> int:
        return peak_of(sys.executable, "-m", "benchmarks.twins", way, *words)[1]

    def fbank(source: str, way: str) -> int:
        options = "--set", f"features.sample_rate={RATE}", "--overwrite"
        return command(way, "fbank", work / source, work / f"{source}-{way}", *options)

    def compare(job: str, library: str, run: Callable[[str], int], source: str = "") -> Comparison:
        ours, theirs = time_in_turn(partial(run, "ours"), partial(run, library), rounds=ROUNDS)
        check = "the same command"
        if source:
            one, other = (FeatureStore(work / f"{source}-{way}").read("0", count=6000) for way in ("ours", library))
            check = f"features differ by at most {abs(one - other).max():.1g}"
        megabytes = {"our_megabytes": ours.result, "their_megabytes": theirs.result}
        return Comparison(f"{job}, CPU time", library, ours.cpu_seconds, theirs.cpu_seconds, GAIN, check, megabytes)

    def diarize(way: str) -> int:
        return command(way, "diarize", work / "call", "--model", "included", "--device", "cpu")

    return [
        compare("fbank of 24 calls of 5 minutes", "lhotse", partial(fbank, "calls"), "calls"),
        compare("diarize 5 minutes with included", "lhotse", diarize),
        compare("fbank of one recording of 2 hours", "kaldiio", partial(fbank, "long"), "long"),
    ]


if __name__ == "__main__":
    {"lhotse": use_lhotse, "kaldiio": use_kaldiio, "ours": lambda: None}[sys.argv.pop(1)]()
    sys.exit(main())
