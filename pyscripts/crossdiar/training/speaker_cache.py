"""A fixed set of crops, with what a frozen speaker model gives for each. Every system of a comparison trains on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.compute import choose_precision
from crossdiar.config import Config
from crossdiar.config.verification import SpeakerTrainingConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import atomic_path
from crossdiar.core.overwriting import writing_by
from crossdiar.core.progress import progress
from crossdiar.fingerprints import digest
from crossdiar.models.speaker import CosineHead, with_known
from crossdiar.models.speaker_folder import SpeakerModel
from crossdiar.simulation.bank import Bank
from crossdiar.training.crops import CropBatches, speaker_numbers
from crossdiar.training.processes import Processes
from crossdiar.training.speaker_objective import SpeakerObjective


class Cache(NamedTuple):
    crops: np.ndarray  # mapped from the disk: each one's session, speaker, domain guesses, front and embedding
    centres: Tensor  # speaker, dim: of length 1


class CachedCrops(NamedTuple):
    fronts: Tensor  # crop, frame, ...: what `Backbone.front` gave
    labels: Tensor  # each crop's speaker
    weights: Tensor  # ones, by which the loop counts the crops
    domains: Tensor  # crop, domain: soft labels


class CachedBatches:
    """Each pass goes through all the crops, in a new order. `domains` has an entry for each session of the bank."""

    domain_chance = None

    def __init__(self, cache: Cache, domains: np.ndarray, config: SpeakerTrainingConfig, processes: Processes) -> None:
        self.rows, self.domains, self.config, self.processes = cache.crops, domains, config, processes
        self.steps_per_pass = len(self.rows) // config.batch_size

    def __getitem__(self, step: int) -> list[CachedCrops]:
        (number, place), size = divmod(step, self.steps_per_pass), self.config.batch_size
        rng = np.random.default_rng([self.config.seed, number])
        batch = rng.permutation(len(self.rows))[place * size :][:size]
        return [self.crops(rng, batch[self.processes.rank :: self.processes.count])]

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.integers(len(self.rows), size=count)

    def crops(self, _rng: np.random.Generator, numbers: np.ndarray) -> CachedCrops:
        rows = self.rows[numbers]
        fronts, speakers, guesses = (torch.from_numpy(rows[name].copy()) for name in ("front", "speaker", "guesses"))
        if guesses.numel():
            guesses = with_known(guesses, torch.from_numpy(self.domains[rows["session"]]))
        return CachedCrops(fronts, speakers, torch.ones(len(rows)), guesses)


def open_cache(
    folder: Path, model: SpeakerModel, banks: Mapping[str, Bank], marks: list[str], config: Config, processes: Processes
) -> Cache:
    """Made if it is not there. Its files are named after all that shaped them, with the `marks` of model and banks."""
    sizes, settings = config.verification.cache, config.verification.adapter_training
    if sizes.crops < settings.batch_size:
        raise CrossdiarError(f"verification.cache.crops is {sizes.crops}, less than a batch of {settings.batch_size}")
    cropping = settings.model_dump(include={"seed", "batch_size", "chunk_seconds", "augmentation", "spec_augment"})
    name = digest([marks, sizes.model_dump(), cropping])
    crops, centres = folder / f"{name}.crops.npy", folder / f"{name}.centres.npy"
    if processes.is_first and not (crops.exists() and centres.exists()):
        objective = SpeakerObjective(model.network, CosineHead(1, 1), model.config.features, settings)
        objective.precision = choose_precision(config.compute.precision, processes.device)
        objective.to(processes.device).eval()
        with writing_by(None), atomic_path(crops) as new_crops, atomic_path(centres) as new_centres:
            _fill(new_crops, new_centres, model.to(processes.device).eval(), objective, banks, config)
    processes.wait_for_all()
    try:
        return Cache(np.load(crops, "r"), torch.from_numpy(np.load(centres)))
    except (ValueError, EOFError) as error:
        raise CrossdiarError(f"{folder}: its files {name}.* are damaged ({error}); remove them") from None


@torch.no_grad()
def _fill(
    crops_file: Path,
    centres_file: Path,
    model: SpeakerModel,
    objective: SpeakerObjective,
    banks: Mapping[str, Bank],
    config: Config,
) -> None:
    sizes, settings, clean = config.verification.cache, objective.config, banks.get("clean", banks["speech"])
    in_clean, in_speech = speaker_numbers(clean, among=banks["speech"]), speaker_numbers(banks["speech"], among=clean)
    seconds = sizes.centre_seconds
    size = max(round(settings.batch_size * settings.chunk_seconds / seconds), 1)  # as much audio as a training batch
    plain = SpeakerTrainingConfig(seed=settings.seed, chunk_seconds=seconds).model_copy(update={"batch_size": size})
    batches = CropBatches({"speech": clean}, in_clean, in_clean, objective.fbank, plain)
    centres = objective.mean_embeddings(batches, sizes.centre_crops, in_clean.max() + 1)
    np.save(centres_file, F.normalize(centres).cpu().numpy())

    batches, network, stored = CropBatches(banks, in_speech, in_speech, objective.fbank, settings), model.network, None
    sessions = batches.draw(rng := np.random.default_rng(settings.seed), sizes.crops)
    for first in progress(range(0, sizes.crops, settings.batch_size), "caching"):
        features, normalized = objective.features(batches.crops(rng, some := sessions[first:][: settings.batch_size]))
        with objective.autocast():
            front, guesses = network.backbone.front(normalized, None), model.domains(features)
            embeddings = network.whitenings(network.embed_front(front))
        columns = {
            "session": some,
            "speaker": in_speech[some],
            "guesses": np.zeros((len(some), 0), np.float32) if guesses is None else guesses.cpu().numpy(),
            "embedding": F.normalize(embeddings).cpu().numpy(),
            "front": front.half().cpu().numpy(),
        }
        if stored is None:
            row = np.dtype([(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
            stored = np.lib.format.open_memmap(crops_file, "w+", row, (sizes.crops,))
        for name, column in columns.items():
            stored[name][first : first + len(some)] = column
