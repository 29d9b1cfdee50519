"""Simulate talks in which people recur, and a folder that enrols twenty of them from sessions that no talk uses."""

from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT
from benchmarks.talks import RATE, Talks
from crossdiar.config import load_config
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.simulation.codecs import through_codec
from crossdiar.simulation.responses import band_pass

KINDS = ("clean", "telephone", "far-field")
ENROLLED, ENROLMENT_SECONDS, TALKS = 20, 10, 20


class RecurringTalks(Talks):
    def __init__(self, corpus: Path, part: str, out: Path) -> None:
        super().__init__(corpus, part, out)
        self.sessions: dict[str, list[str]] = {}
        for session, speaker in sorted(self.speech.speakers.items()):
            self.sessions.setdefault(speaker, []).append(session)
        candidates = [speaker for speaker, own in self.sessions.items() if len(own) > 1]
        for number, speaker in enumerate(np.random.default_rng(0).choice(candidates, ENROLLED, replace=False)):
            samples = read_audio(self.speech.audio[self.sessions[speaker].pop()], RATE)[0][: ENROLMENT_SECONDS * RATE]
            write_audio(out / f"enrolled-clean-{part}" / f"{speaker}.wav", samples, RATE)
            narrow = np.convolve(samples, band_pass(300, 3400, RATE), "same")
            narrow = through_codec(narrow, RATE, "gsm" if number % 2 else "mu-law")
            write_audio(out / f"enrolled-telephone-{part}" / f"{speaker}.wav", narrow, RATE)

    def write(self, kind: str) -> None:
        """Two to five people, enrolled or not, each from one of their sessions."""
        simulation = load_config([ROOT / "conf" / "talks" / f"{kind}.yaml"]).target_simulation
        talks = DataFolder(self.out / f"{kind}-{self.part}", {}, shared_speaker_ids=True, simulated=True)
        rng = np.random.default_rng(KINDS.index(kind))
        for number in range(TALKS):
            people = rng.choice(list(self.sessions), 2 + number % 4, replace=False)
            talk = self._simulate(
                simulation.model_copy(update={"num_speakers": [len(people)]}),
                self.corpus / "turns" / "two-speaker.rttm",
                f"{kind}-{self.part}{number:02d}",
                [rng.choice(self.sessions[person]) for person in people],
            )
            for table in "audio", "turns", "regions", "durations":
                getattr(talks, table).update(getattr(talk, table))
        write_kaldi(talks, talks.path)


def simulate_once(corpus: Path, part: str, out: Path) -> None:
    """Write the enrolments and a data folder `KIND-PART` for each kind, unless they are there."""
    if not (out / f"{KINDS[-1]}-{part}" / "wav.scp").exists():
        talks = RecurringTalks(corpus.absolute(), part, out.absolute())
        for kind in KINDS:
            talks.write(kind)
