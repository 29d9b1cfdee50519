"""Extracting embeddings with the included model, and scoring a million trials."""

from pathlib import Path

import numpy as np
import soxr

from benchmarks.corpus import SAMPLE_RATE
from benchmarks.harness import CROSSDIAR, Comparison, output_of, time_in_turn
from crossdiar.corpora.espeak import Espeak
from crossdiar.data.audio import write_audio
from crossdiar.data.embedding_files import read_embeddings, write_embeddings
from crossdiar.data.trials import Trials, write_trials

UTTERANCES, TIMES_REAL_TIME = 2000, 1000
TRIALS, TRIAL_UTTERANCES, COHORT, TRIALS_LIMIT_SECONDS = 1_000_000, 20_000, 5000, 5


def measure(work: Path, device: str) -> list[Comparison]:
    return [_extraction(work, device), *_scoring(work)]


def _extraction(work: Path, device: str) -> Comparison:
    """A synthetic voice that talks without a pause, so that every second goes through the network."""
    espeak, rng = Espeak(), np.random.default_rng(0)
    spoken = espeak.speak("we could move the meeting to friday unless somebody objects " * 4, "en-us", 170, 50, 50)
    speech = soxr.resample(np.trim_zeros(spoken), espeak.sample_rate, SAMPLE_RATE) / 2
    lengths = rng.integers(2 * SAMPLE_RATE, 8 * SAMPLE_RATE, UTTERANCES)
    for number, length in enumerate(lengths):
        write_audio(work / "utterances" / f"{number}.wav", np.roll(speech, 50 * number)[:length], SAMPLE_RATE)
    options = "--model", "included", "--device", device, "-o", work / "utterances.ark"
    command = (*CROSSDIAR, "embed", work / "utterances", *options)
    (timing,) = time_in_turn(lambda: output_of(*command), rounds=3)
    if len(read_embeddings(work / "utterances.ark")) != UTTERANCES:
        raise RuntimeError("some utterances got no embedding")
    seconds = int(lengths.sum()) / SAMPLE_RATE
    details = {"limit_seconds": round(seconds / TIMES_REAL_TIME, 1), "times_real_time": round(seconds / timing.seconds)}
    return Comparison(f"Embedding {UTTERANCES:,} files of 2 to 8 s", "", timing.seconds, None, None, "counted", details)


def _scoring(work: Path) -> list[Comparison]:
    rng, names = np.random.default_rng(0), [f"speaker{number // 80}-{number}" for number in range(TRIAL_UTTERANCES)]
    for file, ids in ("trials.ark", names), ("cohort.ark", names[:COHORT]):
        write_embeddings(work / file, dict(zip(ids, rng.normal(size=(len(ids), 192)), strict=True)))
    enrol, test = rng.integers(len(names), size=(2, TRIALS))
    write_trials(work / "trials", Trials(names, enrol, test, enrol // 80 == test // 80))
    command = (*CROSSDIAR, "verify", "--trials", work / "trials", "--embeddings", work / "trials.ark")
    timings = time_in_turn(
        lambda: output_of(*command), lambda: output_of(*command, "--cohort", work / "cohort.ark"), rounds=3
    )
    if any(timing.result.count("\n") != TRIALS for timing in timings):
        raise RuntimeError("some trials got no score")
    jobs = "Scoring a million trials", f"The same, normalised against {COHORT:,}"
    return [
        Comparison(job, "", timing.seconds, None, None, "counted", {"limit_seconds": TRIALS_LIMIT_SECONDS})
        for job, timing in zip(jobs, timings, strict=True)
    ]
