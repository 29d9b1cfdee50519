"""One adaptation of benchmarks/dann.py: its corpora, its training, and what is measured of it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from torch import Tensor

from benchmarks.harness import ROOT
from benchmarks.window_errors import Windowed
from crossdiar import adapt
from crossdiar.config import Config, load_config
from crossdiar.core.files import read_text, write_text
from crossdiar.core.model_files import HISTORY
from crossdiar.fingerprints import digest
from crossdiar.models.choice import Model, open_model
from crossdiar.models.eend import OUTPUTS_PER_SECOND, Eend
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.scoring.der import Errors
from crossdiar.simulation.rendering import DryAudio
from crossdiar.training.corpora import Chunk, Corpus, open_corpus
from crossdiar.training.probe import accuracies, encode_domains
from crossdiar.training.processes import join_processes
from crossdiar.training.runs import Run, adapt_segmenter

START, FINETUNE, CONTROL, DANN = "not adapted", "fine-tuning", "lambda 0", "DANN"
PIECE_FRAMES = 30 * OUTPUTS_PER_SECOND
RECORDINGS = {"telephone": 48, "far-field": 32, "real": 7, "source": 12}  # the most that are scored
LAST_POINTS = 2  # of the training curve, over which the head's accuracy is taken


class LabelledPieces:
    """So many minutes of a corpus, in pieces of 30 s from all its recordings. The seed draws them."""

    has_labels = True

    def __init__(self, corpus: Corpus, minutes: int, seed: int) -> None:
        pieces = [
            (recording, start, min(PIECE_FRAMES, frames - start))
            for recording, frames in enumerate(corpus.fbank_frames // SUBSAMPLING)
            for start in range(0, frames - PIECE_FRAMES // 2, PIECE_FRAMES)
        ]
        self.corpus, self.path, self.pieces = corpus, corpus.path, np.random.default_rng(seed).permutation(pieces)
        self.pieces = self.pieces[self.pieces[:, 2].cumsum() <= 60 * minutes * OUTPUTS_PER_SECOND]
        self.fbank_frames = self.pieces[:, 2] * SUBSAMPLING

    def _in_corpus(self, chunk: Chunk) -> Chunk:
        recording, start, _ = self.pieces[chunk.recording].tolist()
        return Chunk(recording, start + chunk.start, chunk.frames)

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> Tensor | DryAudio:
        return self.corpus.inputs([self._in_corpus(chunk) for chunk in chunks], frames)

    def labels(self, chunk: Chunk, frame_rate: float = OUTPUTS_PER_SECOND) -> tuple[np.ndarray, np.ndarray]:
        return self.corpus.labels(self._in_corpus(chunk), frame_rate)


class Measured(NamedTuple):
    target: dict[str, Errors]  # by recording
    source: dict[str, Errors]
    head: float | None  # its accuracy at the end, in percent
    probe: float | None


class Trial(NamedTuple):
    exp: Path
    split: str  # `dev` or `test`
    model: str
    target: str
    system: str
    minutes: int = 0
    seed: int = 0
    settings: tuple[str, ...] = ()  # of `adaptation`
    self_training: bool = False

    def measure(self) -> Measured:
        """A trial that has been run is read back."""
        config = load_config(
            [ROOT / "conf" / "dann" / f"{self.model}.yaml"],
            [f"adaptation.{each}" for each in (*self.settings, f"seed={self.seed}")],
        )
        path = self.exp / "trials" / f"{digest([self[1:], config.adaptation.model_dump()])}.json"
        if not path.exists():
            with TemporaryDirectory(dir=self.exp) as work:
                write_text(path, json.dumps(self._run(config, Path(work))._asdict(), default=asdict))
        saved = json.loads(read_text(path))
        errors = ({name: Errors(**own) for name, own in saved[domain].items()} for domain in ("target", "source"))
        return Measured(next(errors), next(errors), saved["head"], saved["probe"])

    def _run(self, config: Config, work: Path) -> Measured:
        if self.self_training:
            model = self._self_train(config, work)
        else:
            model = open_model(self.model) if self.system == START else self._train(config, work)
        head = probe = None
        if self.system == DANN:
            points = [json.loads(line) for line in read_text(work / HISTORY).splitlines()]
            head = 100 * mean(point["domain_accuracy"] for point in points[-LAST_POINTS:])
        if self.split == "test" and self.seed == 0 and isinstance(model.network, Eend):
            corpora = (_corpus(self.exp, domain, "test", self.model, False) for domain in ("source", self.target))
            probe = accuracies(*encode_domains(model.network, model.config.features, corpora))["chunk"]
        sets = (_windowed(self.exp, domain, self.split, self.model) for domain in (self.target, "source"))
        return Measured(next(sets).errors(model), next(sets).errors(model) if self.split == "test" else {}, head, probe)

    def _train(self, config: Config, work: Path) -> Model:
        """Every system has fine-tuning's labelled chunks. DANN's head gets as many more, from all the target's audio.

        With lambda 0 those would add nothing to the gradient, so they are left out.
        """
        targets: list[Corpus] = []
        if self.minutes:
            labelled = _corpus(self.exp, self.target, "truth", self.model, True)
            targets.append(LabelledPieces(labelled, self.minutes, self.seed))
        if self.system == DANN or not self.minutes:
            targets.append(_corpus(self.exp, self.target, "truth", self.model, False))
        if len(targets) == 2:
            twice = f"adaptation={{batch_size: {2 * config.adaptation.batch_size}, target_share: {2 / 3}}}"
            config = load_config([], [twice], config)
        model = open_model(self.model)
        with join_processes("cpu") as processes, Run.to_adapt(model, config, work, processes) as run:
            source = self.exp / ("source-plans" if run.as_samples else "source")
            return adapt_segmenter(run, model, targets, None if self.system == FINETUNE else source)

    def _self_train(self, config: Config, work: Path) -> Model:
        """Through `crossdiar adapt`, with no labels. Self-training alone stands where fine-tuning would."""
        alone = self.system == FINETUNE
        adapt(
            self.exp / "data" / self.target / "unlabelled",
            work,
            source=None if alone else self.exp / "source",
            model=self.model,
            method="self-training" if alone else "self-training+dann",
            tuning=False,
            settings=[f"adaptation={config.adaptation.model_dump_json(indent=1)}"],
        )
        return open_model(work)


@cache
def _corpus(exp: Path, domain: str, part: str, model: str, use_labels: bool) -> Corpus:
    network, saved, *_ = open_model(model)
    scratch, as_samples = exp / "inputs" / f"{model}-{domain}-{part}-{use_labels}", not isinstance(network, Eend)
    return open_corpus(exp / "data" / domain / part, saved.features, scratch, use_labels, as_samples=as_samples)


@cache
def _windowed(exp: Path, domain: str, split: str, model: str) -> Windowed:
    return Windowed(exp / "data" / domain / split, open_model(model), RECORDINGS[domain])
