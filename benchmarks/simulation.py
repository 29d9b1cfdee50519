"""SM and SC with reverberation, noise and Fbank, against lhotse. Both run on one core."""

import time
from pathlib import Path
from statistics import median

import numpy as np
import torch

from benchmarks.corpus import UTTERANCES, Corpus, make_corpus
from benchmarks.harness import Comparison
from crossdiar.compute import as_numpy, choose_device
from crossdiar.config import FeatureConfig, SimulationConfig
from crossdiar.core.allocator import keep_freed_memory
from crossdiar.data.audio import read_audio
from crossdiar.data.fbank import Fbank
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.rendering import render
from crossdiar.simulation.turn_taking import TurnTaking

MIXTURES = 30
ROUNDS = 3


def measure(work: Path, device: str) -> list[Comparison]:
    keep_freed_memory()  # as the command does
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return [_compare(make_corpus(work), work, method, choose_device(device)) for method in ("sm", "sc")]
    finally:
        torch.set_num_threads(threads)


def _compare(corpus: Corpus, work: Path, method: str, device: torch.device) -> Comparison:
    fbank, rng = Fbank(FeatureConfig(), device=device.type), np.random.default_rng(0)
    config = SimulationConfig.model_validate({"method": method, "utterances": (UTTERANCES, UTTERANCES)})
    gaps = TurnTaking(rng.exponential(0.5, 999), rng.exponential(0.6, 999), rng.exponential(0.6, 999), 0, 0, 0, [])

    def simulate() -> dict[str, float]:
        began = time.perf_counter()
        plans = plan_mixtures(work / method, method, MIXTURES, config, corpus.banks, gaps)
        frames = sum(len(as_numpy(fbank.of_recording(render(plans, index, device)))) for index in range(MIXTURES))
        return {"seconds": time.perf_counter() - began, "frames": frames}

    simulate()
    rounds = [(simulate(), corpus.ask_lhotse(job="simulate", method=method, count=MIXTURES)) for _ in range(ROUNDS)]
    ours, peer = rounds[-1]
    probe = as_numpy(fbank.of_recording(read_audio(min((corpus.path / "noises").iterdir()))[0])[10:20])
    if not np.allclose(probe, peer["probe"], atol=0.01) or not 0.7 < ours["frames"] / peer["frames"] < 1.4:
        raise RuntimeError(f"{method}: other work than lhotse's ({ours['frames']} and {peer['frames']} frames)")
    # Their random draws differ, so times are for an hour of mixtures.
    hour = [median(run["seconds"] / run["frames"] * 360_000 for run in runs) for runs in zip(*rounds, strict=True)]
    check = f"same Fbank values; {ours['frames'] / 6000:.0f} and {peer['frames'] / 6000:.0f} min of mixtures"
    details = {"times_real_time": round(3600 / hour[0]), "peer_times_real_time": round(3600 / hour[1])}
    return Comparison(f"{method.upper()} with Fbank, an hour", "lhotse", hour[0], hour[1], 20, check, details)
