"""Planning and training from a source far larger than memory, which is a sparse file."""

import json
import os
from pathlib import Path

import numpy as np

from benchmarks.corpus import SAMPLE_RATE, make_corpus
from benchmarks.harness import CROSSDIAR, Comparison, peak_of
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import write_rttm
from crossdiar.simulation.bank import CLIP, Session

# About the size of Switchboard and SRE together: 2,700 hours, or 156 GB.
SPEAKERS, SESSIONS, CLIPS_A_SESSION = 6500, 65_000, 60
MIXTURES = 100_000
LIMIT_SECONDS, LIMIT_MEGABYTES = 60, 2000


def measure(work: Path, _device: str) -> list[Comparison]:
    banks, large = make_corpus(work).banks, _large_bank(work / "large")
    write_rttm(work / "turns.rttm", {"call": [Turn(3 * i, 3 * i + 2.4 + i % 3 / 2, "AABAB"[i % 5]) for i in range(99)]})
    sounds = "--noise", banks["noise"].path, "--rirs", banks["rirs"].path
    results = []
    details: dict[str, object]
    for method, options in ("SM", []), ("SC", ["--turns", work / "turns.rttm"]):
        seconds, megabytes = peak_of(
            *CROSSDIAR, "simulate", work / f"large-{method}", "--speech", large, *sounds, *options
        )
        if (planned := len(np.load(work / f"large-{method}" / "mixtures.npy"))) != MIXTURES:
            raise RuntimeError(f"{method}: {planned} mixtures were planned")
        details = {"limit_seconds": LIMIT_SECONDS, "megabytes": megabytes, "memory_met": megabytes < LIMIT_MEGABYTES}
        results.append(
            Comparison(f"Planning {MIXTURES:,} {method} mixtures", "", seconds, None, None, "counted", details)
        )

    peak_of(
        *CROSSDIAR,
        "simulate",
        work / "little",
        "--speech",
        banks["speech"].path,
        *sounds,
        "--set",
        "mixtures.train=1000",
    )
    brief = "--config", "small", "--set", "training={epochs: 1, steps_per_epoch: 40}", "--set", "compute.device=cpu"
    little, big = (
        peak_of(*CROSSDIAR, "pretrain", "--source", work / name, "--out", work / f"{name}-model", *brief)
        for name in ("little", "large-SC")
    )
    details = {"limit_seconds": round(1.5 * little[0], 1), "megabytes": big[1], "megabytes_from_one_hour": little[1]}
    return [
        *results,
        Comparison("40 steps of small from 2,700 hours", "", big[0], None, None, "as from one hour", details),
    ]


def _large_bank(path: Path) -> Path:
    clips = np.zeros(SESSIONS * CLIPS_A_SESSION, CLIP)
    clips["length"] = np.random.default_rng(0).uniform(0.5, 4.5, len(clips)) * SAMPLE_RATE
    clips["offset"] = np.cumsum(clips["length"], dtype=np.int64) - clips["length"]
    clips["power"], clips["session"] = 0.01, np.arange(len(clips)) // CLIPS_A_SESSION
    sessions = [Session(f"speaker{index % SPEAKERS}", 1, f"call{index}") for index in range(SESSIONS)]
    path.mkdir()
    np.save(path / "part.1.npy", clips)
    (path / "part.1.json").write_text(json.dumps({"parts": 1, "sample_rate": SAMPLE_RATE, "sessions": sessions}))
    (path / "part.1.pcm").touch()
    os.truncate(path / "part.1.pcm", 2 * int(clips["length"].sum(dtype=np.int64)))
    return path
