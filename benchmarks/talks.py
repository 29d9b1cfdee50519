"""Simulate the talks on which diarization is tuned and tested: a data folder for each file of conf/talks/.

Run it as `benchmarks/run.sh talks CORPUS`, where CORPUS is laid out as docs/results.md describes.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT
from crossdiar.config import SimulationConfig, load_config
from crossdiar.core.shard import WHOLE
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.layouts import open_folder
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.packing import pack_sounds, pack_speech
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.storing import join_rendered, render_shard
from crossdiar.simulation.turn_taking import read_turn_taking

RATE = 8000
SPEAKERS = {"dev": "speech/adapt", "test": "speech/test"}
KINDS = {
    "dev": ("clean", "telephone", "far-field", "similar", "meetings", "changing", "moving", "crowd"),
    "test": ("clean", "telephone", "far-field"),
}


class Talks:
    def __init__(self, corpus: Path, part: str, out: Path) -> None:
        self.corpus, self.part, self.out, self.work = corpus, part, out, out / "work" / part
        self.speech = open_folder(corpus / SPEAKERS[part])
        pack_speech(self.speech.path, self.work / "speech", RATE)
        pack_sounds(corpus / "noise" / "target", self.work / "noise", RATE, as_responses=False)
        pack_sounds(corpus / "rir" / "target", self.work / "rirs", RATE, as_responses=True)
        self.banks = {name: Bank(self.work / name) for name in ("speech", "noise", "rirs")}

    def write(self, kind: str) -> None:
        """Each count of speakers gets as many talks."""
        config = load_config([ROOT / "conf" / "talks" / f"{kind}.yaml"])
        counts = config.target_simulation.num_speakers or [2]
        talks = DataFolder(self.out / f"{kind}-{self.part}", {}, shared_speaker_ids=True, simulated=True)
        for number in range(getattr(config.mixtures, self.part)):
            simulation = config.target_simulation.model_copy(update={"num_speakers": [counts[number % len(counts)]]})
            talk = self._talk(kind, number, simulation)
            for table in "audio", "turns", "regions", "durations":
                getattr(talks, table).update(getattr(talk, table))
        write_kaldi(talks, talks.path)

    def _talk(self, kind: str, number: int, simulation: SimulationConfig) -> DataFolder:
        name = f"{kind}-{self.part}{number:02d}"
        turns = self.corpus / "turns" / ("meetings.rttm" if kind == "meetings" else "two-speaker.rttm")
        simulate = partial(self._simulate, simulation, turns)
        count = max(simulation.num_speakers or [])
        if kind == "changing":
            return simulate(name, self._two_sessions_each(number, count // 2).ravel())
        if kind == "moving":
            before, after = self._two_sessions_each(number, count).T
            return _joined(simulate(name, before), simulate(f"{name}-later", after))
        return simulate(name)

    def _simulate(
        self, simulation: SimulationConfig, turns: Path, name: str, sessions: Iterable[str] = ()
    ) -> DataFolder:
        """One talk. Given `sessions`, each of them is a track, with a level and a room of its own."""
        work, banks = self.work / name, self.banks
        if tracks := {str(session): str(session) for session in sessions}:
            write_kaldi(replace(self.speech.subset(tracks), speakers=tracks), work / "sessions")
            pack_speech(work / "sessions", work / "speech", RATE)
            banks = banks | {"speech": Bank(work / "speech")}
        plan_mixtures(work / "plans", name, 1, simulation, banks, read_turn_taking(turns))
        render_shard(work / "plans", work / "audio", WHOLE)
        join_rendered(work / "plans", work / "audio")
        talk = open_folder(work / "audio")
        for own in talk.turns.values():
            own[:] = [turn._replace(speaker=self.speech.speakers.get(turn.speaker, turn.speaker)) for turn in own]
        return talk

    def _two_sessions_each(self, seed: int, people: int) -> np.ndarray:
        """Their ids, (people, 2)."""
        sessions: dict[str, list[str]] = {}
        for session, speaker in sorted(self.speech.speakers.items()):
            sessions.setdefault(speaker, []).append(session)
        pairs = [own[:2] for own in sessions.values() if len(own) > 1]
        return np.random.default_rng(seed).choice(pairs, people, replace=False)


def _joined(first: DataFolder, second: DataFolder) -> DataFolder:
    """One talk after the other."""
    (name,), (later,) = first.audio, second.audio
    samples = np.concatenate([read_audio(first.audio[name])[0], read_audio(second.audio[later])[0]])
    write_audio(path := first.path / "joined.wav", samples, RATE)
    shift, seconds = first.durations[name], len(samples) / RATE
    turns = first.turns[name] + [Turn(start + shift, end + shift, who) for start, end, who in second.turns[later]]
    return DataFolder(first.path, {name: path}, {name: turns}, {name: [(0, seconds)]}, {name: seconds})


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh talks", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, default=ROOT / "exp" / "talks", help="default: exp/talks")
    args = parser.parse_args()
    for part, kinds in KINDS.items():
        talks = Talks(args.corpus.absolute(), part, args.out.absolute())
        for kind in kinds:
            talks.write(kind)


if __name__ == "__main__":
    main()
