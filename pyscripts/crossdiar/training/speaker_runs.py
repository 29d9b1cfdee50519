"""Training a speaker model, a domain classifier for it, its adapters, and the controls for those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from crossdiar.config import Config
from crossdiar.config.verification import AdapterConfig, SpeakerTrainingConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.fbank import Fbank
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.fingerprints import digest, fingerprint
from crossdiar.models.adapters import FrameAdapter
from crossdiar.models.speaker import UNKNOWN_DOMAIN, CosineHead
from crossdiar.models.speaker_folder import SpeakerConfig, SpeakerModel, load_speaker_model
from crossdiar.models.storage import WEIGHTS, save_model
from crossdiar.simulation.bank import Bank
from crossdiar.training.crops import CropBatches, speaker_numbers
from crossdiar.training.loop import Trainer
from crossdiar.training.processes import Processes
from crossdiar.training.saving import train_and_save
from crossdiar.training.speaker_cache import Cache, CachedBatches, open_cache
from crossdiar.training.speaker_objective import CachedObjective, SpeakerObjective
from crossdiar.training.speaker_whitening import with_whitening

CROPS_FOR_A_CENTRE, CROPS_FOR_A_DOMAIN, CROPS_FOR_SPREADS = 4, 1000, 64
WHITENING_STRENGTH = 0.5


@dataclass
class SpeakerRun:
    """What every part is trained from. `train_PART` trains one, and writes the model to `out`."""

    config: Config
    banks: Mapping[str, Bank]
    out: Path
    processes: Processes
    start: Path | None = None  # a speaker model, which is left as it is
    domains: Mapping[str, str] = field(default_factory=dict)  # of the recordings for which it is known
    cache: Path | None = None

    def __post_init__(self) -> None:
        refuse_to_overwrite(self.out, self.start, self.cache, *(bank.path for bank in self.banks.values()))

    def train_backbone(self) -> None:
        settings = self.config.verification.training
        torch.manual_seed(settings.seed)
        new = SpeakerConfig(features=self.config.features, model=self.config.verification.model)
        self._train_on_speakers(self._extended() if self.start else SpeakerModel(new), settings)

    def train_classifier(self) -> None:
        settings, speech = self.config.verification.classifier_training, self.banks["speech"]
        names = sorted({self.domains[each.recording] for each in speech.sessions if each.recording in self.domains})
        if len(names) < 2:
            raise CrossdiarError(
                f"{speech.path}: its recordings have {len(names)} known domains, and a classifier needs two; "
                "an utt2domain has a recording's id and its domain on each line"
            )
        torch.manual_seed(settings.seed)
        model = self._extended(domains=names, classifier=self.config.verification.classifier)
        assert model.classifier
        model.classifier.head.scale.fill_(settings.scale)
        objective = SpeakerObjective(model.classifier.network, model.classifier.head, model.config.features, settings)
        self._train(model, objective, self._batches(model, settings, self._domain_numbers(names)))

    def train_adapters(self) -> None:
        settings, adapters = self.config.verification.adapter_training, self.config.verification.adapters
        if adapters.block == "none" and not adapters.embedding:
            raise CrossdiarError("verification.adapters asks for no adapter at either level")
        torch.manual_seed(settings.seed)
        (self._train_on_cache if self.cache else self._train_on_speakers)(self._extended(adapters=adapters), settings)

    def train_control(self) -> None:
        """A control: the adapters' steps on the adapters' crops, but it is the backbone that learns."""
        rate = self.config.verification.control_learning_rate
        settings = self.config.verification.adapter_training.model_copy(update={"learning_rate": rate})
        (self._train_on_cache if self.cache else self._train_on_speakers)(self._extended(), settings)

    def train_transform(self) -> None:
        """A control: only the whitening that every system gets from the cache."""
        model = _whitened(self._extended(), self._open_cache())
        save_model(self.out, model, model.config)

    @torch.no_grad()
    def train_means(self) -> None:
        """A control: an embedding adapter that only subtracts the mean embedding of the domain."""
        settings, names = self.config.verification.adapter_training, self._extended().config.domains
        model = self._extended(adapters=AdapterConfig(block="none", code_size=max(len(names), 1), bottleneck=1))
        objective = SpeakerObjective(model.network, CosineHead(1, 1), model.config.features, settings, model.classifier)
        batches = self._batches(model, settings, self._domain_numbers(names))
        means = objective.to(self.processes.device).mean_embeddings(batches, CROPS_FOR_A_DOMAIN, len(names))
        adapter = model.network.adapters["embedding"]
        adapter.get_parameter("codes").copy_(torch.eye(len(names)))
        adapter.get_parameter("project.weight").copy_(-means.T)
        save_model(self.out, model, model.config)

    def _extended(self, **additions: object) -> SpeakerModel:
        """The model of `start`, with new parts for the additions to its config."""
        assert self.start
        old = load_speaker_model(self.start)
        if old.config.adapters:
            raise CrossdiarError(f"{self.start}: has adapters already; start from the model that they were added to")
        if "adapters" in additions and not old.classifier:
            raise CrossdiarError(f"{self.start}: has no domain classifier; add one with `crossdiar train classifier`")
        new = SpeakerModel(old.config.model_copy(update={"threshold": None, **additions}))
        new.network.load_state_dict(old.network.state_dict(), strict=False)
        if "classifier" not in additions:
            new.classifier = old.classifier
        new.use_utterance_depth()  # it learns on the features that `verify` will give it
        return new

    def _domain_numbers(self, names: Sequence[str]) -> np.ndarray:
        """Of each session of the speech."""
        numbers, sessions = {name: number for number, name in enumerate(names)}, self.banks["speech"].sessions
        return np.array([numbers.get(self.domains.get(each.recording, ""), UNKNOWN_DOMAIN) for each in sessions])

    def _input_marks(self) -> list[str]:
        weights = [self.start / WEIGHTS if self.start.is_dir() else self.start] if self.start else []
        return [fingerprint(path) for path in (*(bank.path for bank in self.banks.values()), *weights)]

    def _open_cache(self) -> Cache:
        assert self.cache
        return open_cache(self.cache, self._extended(), self.banks, self._input_marks(), self.config, self.processes)

    def _batches(self, model: SpeakerModel, settings: SpeakerTrainingConfig, classes: np.ndarray) -> CropBatches:
        if settings.batch_size < 2 * self.processes.count:
            raise CrossdiarError(f"batch norm needs two crops in each of the {self.processes.count} processes")
        domains, fbank = self._domain_numbers(model.config.domains), Fbank(model.config.features)
        return CropBatches(self.banks, classes, domains, fbank, settings, self.processes.rank, self.processes.count)

    def _train_on_speakers(self, model: SpeakerModel, settings: SpeakerTrainingConfig) -> None:
        speakers = speaker_numbers(self.banks["speech"])
        torch.manual_seed(settings.seed)
        head = CosineHead(model.config.model.embedding_size, speakers.max() + 1, settings.scale)
        classifier = model.classifier if model.config.adapters else None
        objective = SpeakerObjective(model.network, head, model.config.features, settings, classifier)
        self._train(model, objective, self._batches(model, settings, speakers), place_centres=bool(self.start))

    def _train_on_cache(self, model: SpeakerModel, settings: SpeakerTrainingConfig) -> None:
        cache = self._open_cache()
        torch.manual_seed(settings.seed)  # whether or not the cache had to be made
        model = _whitened(model, cache)
        centres = model.network.whitenings[-1](cache.centres)
        objective = CachedObjective(model.network, centres, model.config.features, settings)
        batches = CachedBatches(cache, self._domain_numbers(model.config.domains), settings, self.processes)
        self._train(model, objective, batches)

    def _train(
        self,
        model: SpeakerModel,
        objective: SpeakerObjective,
        batches: CropBatches | CachedBatches,
        place_centres: bool = False,
    ) -> None:
        trainer = Trainer(objective, batches, objective.config, self.config.compute, self.processes)
        if place_centres:  # random ones would undo a trained model
            assert isinstance(batches, CropBatches)
            centres = objective.head.centres.data
            centres.copy_(F.normalize(objective.mean_embeddings(batches, CROPS_FOR_A_CENTRE, len(centres))))
        _measure_spreads(objective, batches)
        shaping = [model.config.model_dump(), objective.config.model_dump(), self._input_marks()]
        sizes = [self.config.verification.cache.model_dump()] if self.cache else []
        name = digest([*shaping, batches.domains.tolist(), *sizes])
        train_and_save(trainer, self.out, name, lambda folder: save_model(folder, model, model.config))


def _whitened(model: SpeakerModel, cache: Cache) -> SpeakerModel:
    embeddings = np.array(cache.crops["embedding"])
    deviations = embeddings - cache.centres.numpy()[cache.crops["speaker"]]
    return with_whitening(model, embeddings.mean(0), deviations, WHITENING_STRENGTH)


@torch.no_grad()
def _measure_spreads(objective: SpeakerObjective, batches: CropBatches | CachedBatches) -> None:
    """Show each frame adapter its inputs, on the same crops in every process."""
    adapters = [each for each in objective.network.adapters.values() if isinstance(each, FrameAdapter)]
    hooks = [each.register_forward_pre_hook(lambda adapter, inputs: adapter.measure(inputs[0])) for each in adapters]
    if hooks:
        rng = np.random.default_rng(objective.config.seed)
        objective.embed(batches.crops(rng, batches.draw(rng, CROPS_FOR_SPREADS)))
    for hook in hooks:
        hook.remove()
