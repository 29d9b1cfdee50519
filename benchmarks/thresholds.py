"""Measure both models' EER on clean trials, and fit the threshold from which `verify` says "one speaker".

Run it as `benchmarks/run.sh thresholds CORPUS`, after `benchmarks/run.sh talks CORPUS`. Only dev speakers are used,
unless `--test` asks for the clean test trials, which are scored at the thresholds that the models have.
"""

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.harness import ROOT
from benchmarks.talks import RATE, SPEAKERS
from crossdiar.config.verification import DomainSimulationConfig
from crossdiar.data.audio import read_audio, write_audio
from crossdiar.data.layouts import open_folder
from crossdiar.data.trials import Trials, read_trials
from crossdiar.data.utterances import Utterance, open_utterances
from crossdiar.pretrained import INCLUDED, LARGE
from crossdiar.scoring.cosine import score_trials
from crossdiar.scoring.eer import ErrorCurve
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.domains import simulate_domains
from crossdiar.simulation.packing import pack_sounds, pack_speech
from crossdiar.speakers.embedder import Embedder

CLEAN = "clean, across sessions"
CUT_RATE, SHORT_SECONDS, LONG_SECONDS = 16000, 4, 15
MOST_RECORDINGS = 14  # of each set of conversations
FALSE_ALARMS = 0.02  # that the threshold allows between two people of one recording

TrialSet = tuple[dict[str, Utterance], Trials]


def clean_trials(corpus: Path, part: str, work: Path) -> TrialSet:
    """The `clean` list of the verification recipe."""
    pack_speech(corpus / SPEAKERS[part], work / "speech", RATE)
    for bank, source in ("devices", "device"), ("rirs", "rir/train"), ("noise", "noise/train"):
        pack_sounds(corpus / source, work / bank, RATE, as_responses=bank != "noise")
    banks = {name: Bank(work / name) for name in ("speech", "devices", "rirs", "noise")}
    simulate_domains(work / part, DomainSimulationConfig(), banks, for_trials=True)
    trials, audio = read_trials(work / part / "trials" / "clean"), open_utterances(work / part).audio
    return {name: audio[name] for name in trials.names}, trials


def cuts(conversations: Path) -> Iterator[tuple[str, str, np.ndarray]]:
    """Recording, speaker and samples: a short and a long cut of the time in which each speaker talks alone."""
    folder = open_folder(conversations)
    for recording in sorted(folder.turns)[:MOST_RECORDINGS]:
        samples, turns = read_audio(folder.audio[recording], CUT_RATE)[0], folder.turns[recording]
        talking = {turn.speaker: np.zeros(len(samples), bool) for turn in turns}
        for start, end, speaker in turns:
            talking[speaker][round(start * CUT_RATE) : round(end * CUT_RATE)] = True
        alone = np.sum(list(talking.values()), axis=0, dtype=np.int8) == 1
        for speaker, own in talking.items():
            parts = np.split(samples[own & alone], [SHORT_SECONDS * CUT_RATE])
            for part in parts:
                if len(part) >= SHORT_SECONDS * CUT_RATE / 2:
                    yield recording, speaker, part[: LONG_SECONDS * CUT_RATE]


def trials_within_recordings(conversations: Path, work: Path) -> TrialSet:
    owners, audio = [], dict[str, Utterance]()
    for recording, speaker, samples in cuts(conversations):
        write_audio(file := work / conversations.name / f"{len(audio)}.wav", samples, CUT_RATE)
        audio[file.stem] = Utterance(file)
        owners.append((recording, speaker))
    pairs = [(a, b) for a, b in itertools.combinations(range(len(owners)), 2) if owners[a][0] == owners[b][0]]
    enrol, test = np.array(pairs).T
    return audio, Trials(list(audio), enrol, test, np.array([owners[a] == owners[b] for a, b in pairs]))


def fit_threshold(scores: dict[str, tuple[np.ndarray, np.ndarray]]) -> float:
    """The clean trials' EER threshold, or as much higher as people on one microphone need. Each set counts alike."""
    impostors = [own[~targets] for name, (own, targets) in scores.items() if name != CLEAN]
    weights = np.concatenate([np.full(len(own), 1 / len(own)) for own in impostors])
    shared = np.quantile(np.concatenate(impostors), 1 - FALSE_ALARMS, weights=weights, method="inverted_cdf")
    return round(max(ErrorCurve.of(*scores[CLEAN]).eer_threshold, float(shared)), 2)


def report(model: str, sets: dict[str, TrialSet], fit: bool) -> None:
    embedder, scores, rows = Embedder.load(model, assume_speech=True), {}, []
    for name, (audio, trials) in sets.items():
        assert trials.targets is not None
        embeddings = {each: result.embedding for each, result in embedder.embed_all(audio)}
        scores[name] = score_trials(trials, embeddings), trials.targets
    threshold = fit_threshold(scores) if fit else embedder.extractor.threshold
    for name, (own, targets) in scores.items():
        curve, accepted = ErrorCurve.of(own, targets), own >= threshold
        errors = 100 * (~accepted[targets]).mean(), 100 * accepted[~targets].mean()
        rows.append([name, targets.sum(), (~targets).sum(), curve.eer, curve.eer_threshold, *errors])
    print(f"\n{model}: threshold {threshold} (the model has {embedder.extractor.threshold})")
    headers = ["Trials", "Targets", "Others", "EER", "at", "Misses", "False alarms"]
    print(tabulate(rows, headers, floatfmt=".2f"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh thresholds", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--talks", type=Path, default=ROOT / "exp" / "talks", help="default: exp/talks")
    parser.add_argument("--test", action="store_true")
    args = parser.parse_args()
    conversations = [args.corpus / "real" / name for name in ("sarawak-part1", "ami-clips")]
    conversations += [args.talks / f"{kind}-dev" for kind in ("telephone", "far-field")]
    with tempfile.TemporaryDirectory() as work:
        sets = {CLEAN: clean_trials(args.corpus.absolute(), "test" if args.test else "dev", Path(work))}
        for folder in [] if args.test else conversations:
            sets[f"{folder.name}, within recordings"] = trials_within_recordings(folder, Path(work))
        for model in LARGE, INCLUDED:
            report(model, sets, fit=not args.test)


if __name__ == "__main__":
    main()
