"""Training a speaker model, a domain classifier for it, and its adapters."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.compute import choose_device
from crossdiar.config import Config
from crossdiar.config.verification import AdapterConfig, SpeakerTrainingConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.fbank import Fbank
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.fingerprints import digest, fingerprint
from crossdiar.models.speaker import UNKNOWN_DOMAIN, CosineHead
from crossdiar.models.speaker_folder import SpeakerConfig, SpeakerModel, load_speaker_model
from crossdiar.models.storage import WEIGHTS, read_speaker_config, save_model
from crossdiar.simulation.bank import Bank
from crossdiar.training.crops import CropBatches
from crossdiar.training.loop import Trainer
from crossdiar.training.processes import join_processes
from crossdiar.training.saving import train_and_save
from crossdiar.training.speaker_objective import SpeakerObjective

CROPS_FOR_A_CENTRE, CROPS_FOR_A_DOMAIN = 4, 1000


def train_backbone(config: Config, start: Path | None, banks: Mapping[str, Bank], out: Path) -> None:
    settings = config.verification.training
    torch.manual_seed(settings.seed)
    saved = SpeakerConfig(features=config.features, model=config.verification.model)
    _Run(config, settings, banks, out, start).train_on_speakers(_extended(start) if start else SpeakerModel(saved))


def train_control(config: Config, start: Path, banks: Mapping[str, Bank], out: Path) -> None:
    """A control for adapters: the same steps on the same crops, but it is the backbone that learns."""
    rate = config.verification.control_learning_rate
    settings = config.verification.adapter_training.model_copy(update={"learning_rate": rate})
    _Run(config, settings, banks, out, start).train_on_speakers(_extended(start))


def train_classifier(
    config: Config, start: Path, banks: Mapping[str, Bank], domains: Mapping[str, str], out: Path
) -> None:
    """The model of `start`, with a classifier that has learnt from the recordings that `domains` names."""
    settings = config.verification.classifier_training
    names = sorted({domains[each.recording] for each in banks["speech"].sessions if each.recording in domains})
    if len(names) < 2:
        raise CrossdiarError(
            f"{banks['speech'].path}: its recordings have {len(names)} known domains, and a classifier needs two; "
            "an utt2domain has a recording's id and its domain on each line"
        )
    torch.manual_seed(settings.seed)
    model = _extended(start, domains=names, classifier=config.verification.classifier)
    assert model.classifier
    model.classifier.head.scale.fill_(settings.scale)
    objective = SpeakerObjective(model.classifier.network, model.classifier.head, model.config.features, settings)
    known = _domain_numbers(banks["speech"], domains, names)
    _Run(config, settings, banks, out, start).train(model, objective, known, known)


def train_adapters(
    config: Config, start: Path, banks: Mapping[str, Bank], domains: Mapping[str, str], out: Path
) -> None:
    settings, adapters = config.verification.adapter_training, config.verification.adapters
    if adapters.block == "none" and not adapters.embedding:
        raise CrossdiarError("verification.adapters asks for no adapter at either level")
    torch.manual_seed(settings.seed)
    model = _extended(start, adapters=adapters)
    known = _domain_numbers(banks["speech"], domains, model.config.domains)
    _Run(config, settings, banks, out, start).train_on_speakers(model, known)


@torch.no_grad()
def train_means(config: Config, start: Path, banks: Mapping[str, Bank], domains: Mapping[str, str], out: Path) -> None:
    """The other control: an embedding adapter that only subtracts the mean embedding of the domain."""
    settings, count = config.verification.adapter_training, len(read_speaker_config(start).domains)
    run = _Run(config, settings, banks, out, start)
    model = _extended(start, adapters=AdapterConfig(block="none", code_size=max(count, 1), bottleneck=1))
    known = _domain_numbers(banks["speech"], domains, model.config.domains)
    head = CosineHead(model.config.model.embedding_size, count)
    objective = SpeakerObjective(model.network, head, model.config.features, settings, model.classifier)
    objective.to(choose_device(config.compute.device))
    means = _mean_embeddings(objective, run.batches(model, known, known), CROPS_FOR_A_DOMAIN, count)
    adapter = model.network.adapters["embedding"]
    adapter.get_parameter("codes").copy_(torch.eye(count))
    adapter.get_parameter("project.weight").copy_(-means.T)
    save_model(out, model, model.config)


def _extended(start: Path, **additions: object) -> SpeakerModel:
    old = load_speaker_model(start)
    if old.config.adapters:
        raise CrossdiarError(f"{start}: has adapters already; start from the model that they were added to")
    if "adapters" in additions and not old.classifier:
        raise CrossdiarError(f"{start}: has no domain classifier; add one with `crossdiar train classifier`")
    new = SpeakerModel(old.config.model_copy(update={"threshold": None, **additions}))
    new.network.load_state_dict(old.network.state_dict(), strict=False)
    if "classifier" not in additions:
        new.classifier = old.classifier
    return new


def _domain_numbers(bank: Bank, domains: Mapping[str, str], names: Sequence[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers.get(domains.get(session.recording, ""), UNKNOWN_DOMAIN) for session in bank.sessions])


class _Run:
    def __init__(
        self,
        config: Config,
        settings: SpeakerTrainingConfig,
        banks: Mapping[str, Bank],
        out: Path,
        start: Path | None = None,
    ) -> None:
        refuse_to_overwrite(out, start, *(bank.path for bank in banks.values()))
        self.compute, self.settings, self.banks, self.out, self.start = config.compute, settings, banks, out, start

    def batches(
        self, model: SpeakerModel, classes: np.ndarray, domains: np.ndarray, rank: int = 0, processes: int = 1
    ) -> CropBatches:
        features = model.config.features
        for bank in self.banks.values():
            if bank.sample_rate != features.sample_rate:
                raise CrossdiarError(
                    f"{bank.path}: is at {bank.sample_rate} Hz, and the model {features.sample_rate} Hz"
                )
        return CropBatches(self.banks, classes, domains, Fbank(features), self.settings, rank, processes)

    def train_on_speakers(self, model: SpeakerModel, domains: np.ndarray | None = None) -> None:
        """A speaker at another speed counts as another speaker."""
        speech, numbers = self.banks["speech"], dict[tuple[str, float], int]()
        voices = np.array([numbers.setdefault((each.speaker, each.speed), len(numbers)) for each in speech.sessions])
        if len({speaker for speaker, _ in numbers}) < 2:
            raise CrossdiarError(f"{speech.path}: has fewer than two speakers to tell apart")
        torch.manual_seed(self.settings.seed)
        head = CosineHead(model.config.model.embedding_size, len(numbers), self.settings.scale)
        classifier = model.classifier if model.config.adapters else None
        objective = SpeakerObjective(model.network, head, model.config.features, self.settings, classifier)
        domains = np.full(len(voices), UNKNOWN_DOMAIN) if domains is None else domains
        self.train(model, objective, voices, domains, place_centres=bool(self.start))

    def train(
        self,
        model: SpeakerModel,
        objective: SpeakerObjective,
        classes: np.ndarray,
        domains: np.ndarray,
        place_centres: bool = False,
    ) -> None:
        saved, settings = model.config, self.settings
        inputs = [*(bank.path for bank in self.banks.values()), *([self.start / WEIGHTS] if self.start else [])]
        name = digest([saved.model_dump(), settings.model_dump(), list(map(fingerprint, inputs)), domains.tolist()])
        with join_processes(self.compute.device) as processes:
            if settings.batch_size < 2 * processes.count:
                raise CrossdiarError(f"batch norm needs two crops in each of the {processes.count} processes")
            batches = self.batches(model, classes, domains, processes.rank, processes.count)
            trainer = Trainer(objective, batches, settings, self.compute, processes)
            if place_centres:  # random ones would undo a trained model
                centres = objective.head.centres.data
                centres.copy_(F.normalize(_mean_embeddings(objective, batches, CROPS_FOR_A_CENTRE, len(centres))))
            train_and_save(trainer, self.out, name, lambda folder: save_model(folder, model, saved))


@torch.no_grad()
def _mean_embeddings(objective: SpeakerObjective, batches: CropBatches, crops_each: int, classes: int) -> Tensor:
    objective.eval()
    rng, used = np.random.default_rng(batches.config.seed), np.flatnonzero(batches.classes >= 0)
    order, counts = used[batches.classes[used].argsort(kind="stable")], np.bincount(batches.classes[used])
    counts = counts[counts > 0]
    sessions = order[np.cumsum(counts) - 1 - rng.integers(counts, size=(crops_each, len(counts)))].ravel()
    sums = torch.zeros(classes, objective.network.config.embedding_size, device=objective.device)
    for some in np.array_split(sessions, -(-len(sessions) // batches.config.batch_size)):
        crops = batches.crops(rng, some)
        sums.index_add_(0, objective.here(crops.labels), objective.embed(crops).float())
    objective.train()
    return sums / crops_each
