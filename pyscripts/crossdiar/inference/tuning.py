"""Choose the decoding settings with the lowest DER on a dev set."""

import logging
from functools import cache
from pathlib import Path

from crossdiar.config import Config, DecodingConfig
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import require_labels
from crossdiar.errors import CrossdiarError
from crossdiar.inference.decoding import decode
from crossdiar.inference.diarizer import Diarizer
from crossdiar.models.folder import load_model
from crossdiar.models.storage import refuse_other_config, save_model
from crossdiar.scoring.der import Errors, diarization_errors

CHOICES = {
    "threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "median_frames": (1, 3, 5, 7, 11),
    "bridge_seconds": (0.0, 0.2, 0.5, 1.0, 2.0),
}

log = logging.getLogger(__name__)


def tune(model: Path, dev: Path, config: Config, out: Path | None = None) -> float:
    """Improve one setting at a time until none helps, save the model with the result, and return its dev DER."""
    start, scoring = config.decoding, config.scoring
    if out:
        refuse_other_config(out)
    network, card = load_model(model)
    folder = open_folder(dev)
    require_labels(folder)
    regions = folder.labelled_regions()
    diarizer = Diarizer(network, card.model_copy(update={"decoding": start}), config.compute.device)
    heard = dict(diarizer.hear_folder(folder, sorted(regions)))
    regions = {name: [(begin, min(end, heard[name][1])) for begin, end in regions[name]] for name in heard}

    @cache
    def der(settings: DecodingConfig) -> float:
        turns = {name: decode(*each, settings) for name, each in heard.items()}
        errors = diarization_errors(folder.turns, turns, regions, scoring.collar, scoring.ignore_overlaps)
        if not (total := sum(errors.values(), Errors())).speech:
            raise CrossdiarError(f"{dev}: a collar of {scoring.collar:g} s leaves no speech to tune on")
        return total.der

    best, previous = start, None
    while best != previous:
        previous = best
        for name, values in CHOICES.items():
            best = min([best, *(best.model_copy(update={name: value}) for value in values)], key=der)
    chosen = ", ".join(f"{name} {getattr(best, name):g}" for name in CHOICES)
    log.info("%s on %s: DER %.2f with %s", model.name, dev.name, der(best), chosen)
    if out:
        provenance = card.provenance.model_copy(update={"tuned_on": dev.resolve().name})
        save_model(out, network, card.model_copy(update={"decoding": best, "provenance": provenance}))
    return der(best)


def tune_and_compare(adapted: Path, original: Path, dev: Path, config: Config) -> None:
    """Tune an adapted model in place, and say so if the model it came from is the better one."""
    if tune(original, dev, config) < tune(adapted, dev, config, adapted):
        log.warning("adaptation raised the DER on %s; %s is unchanged, and is the better model there", dev, original)
