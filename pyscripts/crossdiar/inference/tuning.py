"""Choose the settings of decoding and linking with the lowest DER on dev sets."""

import logging
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from statistics import mean

import numpy as np

from crossdiar.config import Config, DecodingConfig
from crossdiar.config.diarization import LinkingConfig, ScoringConfig
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import require_labels
from crossdiar.errors import CrossdiarError
from crossdiar.inference.decoding import decode
from crossdiar.inference.diarizer import Diarizer
from crossdiar.inference.linking import link
from crossdiar.inference.windows import Windows
from crossdiar.models.folder import embedding_of, load_model, save_with_embedding
from crossdiar.models.storage import refuse_other_config
from crossdiar.scoring.der import Errors, diarization_errors

DECODING_CHOICES = {
    "threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "median_frames": (1, 3, 5, 7, 11),
    "bridge_seconds": (0.0, 0.2, 0.5, 1.0, 2.0),
}
LINKED_CHOICES = DECODING_CHOICES | {"min_speech_seconds": (0.0, 0.3, 0.5)}
LINKING_NAMES, LINKING_FACTORS = ("distance", "chance_seconds"), (0.5, 0.7, 0.85, 1.2, 1.4, 2)

Settings = tuple[DecodingConfig, LinkingConfig | None]

log = logging.getLogger(__name__)


class _DevSet:
    def __init__(self, path: Path, diarizer: Diarizer, scoring: ScoringConfig) -> None:
        self.path, self.scoring, self.folder = path, scoring, open_folder(path)
        require_labels(self.folder)
        regions = self.folder.labelled_regions()
        self.heard = dict(diarizer.hear_folder(self.folder, sorted(regions)))
        self.regions = {
            name: [(begin, min(end, heard.seconds)) for begin, end in regions[name]]
            for name, heard in self.heard.items()
        }
        self.posteriors = lru_cache(maxsize=2)(self._posteriors)

    def _posteriors(self, linking: LinkingConfig | None) -> dict[str, np.ndarray]:
        outputs = {name: heard.output for name, heard in self.heard.items()}
        return {
            name: link(own, linking or LinkingConfig()) if isinstance(own, Windows) else own
            for name, own in outputs.items()
        }

    def der(self, decoding: DecodingConfig, linking: LinkingConfig | None) -> float:
        turns = {
            name: decode(own, self.heard[name].seconds, decoding) for name, own in self.posteriors(linking).items()
        }
        collar = self.scoring.collar
        errors = diarization_errors(self.folder.turns, turns, self.regions, collar, self.scoring.ignore_overlaps)
        if not (total := sum(errors.values(), Errors())).speech:
            raise CrossdiarError(f"{self.path}: a collar of {collar:g} s leaves no speech to tune on")
        return total.der


def tune(model: Path, dev: Path | Sequence[Path], config: Config, out: Path | None = None) -> float:
    """Improve one setting at a time until none helps, save the model with the result, and return its dev DER.

    Several dev sets count alike, whatever their lengths.
    """
    if out:
        refuse_other_config(out)
    network, card = load_model(model)
    card, embedding = card.model_copy(update={"decoding": config.decoding}), embedding_of(model, card)
    diarizer = Diarizer(network, card, config.compute.device, embedding)
    sets = [_DevSet(path, diarizer, config.scoring) for path in ([dev] if isinstance(dev, Path) else dev)]

    @cache
    def der(settings: Settings) -> float:
        return mean(each.der(*settings) for each in sets)

    best: Settings = (card.decoding, card.linking)
    previous, choices = None, LINKED_CHOICES if card.linking else DECODING_CHOICES
    while best != previous:
        previous = best
        for name in LINKING_NAMES:
            if now := best[1]:
                steps = [round(factor * getattr(card.linking, name), 3) for factor in LINKING_FACTORS]
                best = min([best, *((best[0], now.model_copy(update={name: step})) for step in steps)], key=der)
        for name, values in choices.items():
            best = min([best, *((best[0].model_copy(update={name: value}), best[1]) for value in values)], key=der)
    chosen = [f"{name} {getattr(best[0], name):g}" for name in choices]
    chosen += [f"{name} {getattr(best[1], name):g}" for name in LINKING_NAMES if best[1]]
    names = ", ".join(each.path.resolve().name for each in sets)
    log.info("%s on %s: DER %.2f with %s", model.name, names, der(best), ", ".join(chosen))
    if out:
        provenance = card.provenance.model_copy(update={"tuned_on": names, "dev_der": round(der(best), 3)})
        card = card.model_copy(update={"decoding": best[0], "linking": best[1], "provenance": provenance})
        save_with_embedding(out, network, card, embedding)
    return der(best)


def tune_and_compare(adapted: Path, original: Path, dev: Path, config: Config) -> None:
    """Tune an adapted model in place, and say so if the model it came from is the better one."""
    if tune(original, dev, config) < tune(adapted, dev, config, adapted):
        log.warning("adaptation raised the DER on %s; %s is unchanged, and is the better model there", dev, original)
