"""The input that both sides simulate from: WAV files of generated speakers, noises and rooms."""

import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import output_of
from crossdiar.core.turns import Turn
from crossdiar.data.audio import write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.manifests import write_manifests
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.generated import generate_noise, write_generated
from crossdiar.simulation.packing import pack_sounds, pack_speech

SAMPLE_RATE = 8000
SPEAKERS, UTTERANCES = 60, 15


@dataclass(frozen=True)
class Corpus:
    path: Path
    banks: dict[str, Bank]

    def ask_lhotse(self, **job: Any) -> dict[str, Any]:
        argument = json.dumps({"corpus": str(self.path), **job})
        return json.loads(output_of(sys.executable, "-m", "benchmarks.lhotse_peer", argument))


@cache
def make_corpus(work: Path) -> Corpus:
    """What the speakers say makes no difference to the time, so each is a noise cut into turns of 1.5 to 5 s."""
    path, rng = work / "corpus", np.random.default_rng(0)
    folder = DataFolder(path, {}, shared_speaker_ids=True)
    for name in map("session{:02d}".format, range(SPEAKERS)):
        edges = np.cumsum(np.column_stack([np.full(UTTERANCES, 0.5), rng.uniform(1.5, 5, UTTERANCES)])).round(2)
        folder.audio[name] = file = path / "speech" / f"{name}.wav"
        folder.turns[name] = [Turn(start, end, f"speaker-of-{name}") for start, end in edges.reshape(-1, 2).tolist()]
        write_audio(
            file, np.resize(0.2 * generate_noise(rng, SAMPLE_RATE), int(edges[-1] + 1) * SAMPLE_RATE), SAMPLE_RATE
        )
    write_manifests(folder, path)
    pack_speech(path / "recordings.jsonl.gz", work / "speech", SAMPLE_RATE)
    for kind, bank in ("noises", "noise"), ("rooms", "rirs"):
        write_generated(kind, path / kind, 20, SAMPLE_RATE)
        pack_sounds(path / kind, work / bank, SAMPLE_RATE, as_responses=kind == "rooms")
    return Corpus(path, {name: Bank(work / name) for name in ("speech", "noise", "rirs")})
