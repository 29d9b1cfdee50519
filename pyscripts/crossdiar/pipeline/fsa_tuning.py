"""Fit the FSA decoder's settings on dev sets, and compare it with the threshold decoder."""

import logging
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from statistics import mean

from crossdiar.config import Config, DecodingConfig, write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.model_files import CONFIG_FILE
from crossdiar.core.overwriting import writing_by
from crossdiar.data.layouts import open_folder
from crossdiar.models.choice import open_folder as open_model_folder
from crossdiar.pipeline import fsa
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.tuning import LINKED_CHOICES, DevSet, best_settings

# The FSA has a cost for each switch where the threshold decoder has a median filter.
CHOICES = {"switch_cost": (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)} | {
    name: values for name, values in LINKED_CHOICES.items() if name != "median_frames"
}

log = logging.getLogger(__name__)


def fit_fsa(sets: Sequence[DevSet], start: DecodingConfig, fixed: Collection[str] = ()) -> tuple[DecodingConfig, float]:
    """Improve one setting at a time, with the sets' own linking. `fixed` has such as `decoding.switch_cost`."""

    @cache
    def der(decoding: DecodingConfig) -> float:
        return mean(each.der(decoding, each.stages.config.linking) for each in sets)

    best, previous = start.model_copy(update={"decoder": "k2"}), None
    while best != previous:
        previous = best
        for name in (name for name in CHOICES if f"decoding.{name}" not in fixed):
            best = min([best, *(best.model_copy(update={name: value}) for value in CHOICES[name])], key=der)
    return best, der(best)


def describe(decoding: DecodingConfig) -> str:
    return ", ".join(f"{name} {getattr(decoding, name):g}" for name in CHOICES)


def tune_fsa(tuned: Path, dev: Sequence[Path], config: Config, fixed: Collection[str] = ()) -> None:
    """Report both decoders for a tuned model, if k2 is installed. The model changes only if its decoder is k2."""
    try:
        fsa.require_k2()
    except CrossdiarError:
        return
    model = open_model_folder(tuned)
    saved, diarizer = model.config, Diarizer(model, config.compute.device)
    sets = [DevSet(open_folder(path), diarizer, config.scoring) for path in dev]
    best, der = fit_fsa(sets, saved.decoding, fixed)
    plain = saved.decoding.model_copy(update={"decoder": "threshold"}), saved.linking
    _, plain_der = best_settings(sets, plain, fixed={"linking", *fixed})
    log.info("the k2 decoder: DER %.2f with %s; the threshold decoder: %.2f", der, describe(best), plain_der)
    if saved.decoding.decoder != "k2":
        log.info("the model keeps the threshold decoder, which needs no k2; --set decoding.decoder=k2 changes that")
        return
    provenance = saved.provenance.model_copy(update={"dev_der": round(der, 3)})
    with writing_by(None):  # this command has just written the model
        write_yaml(
            tuned / CONFIG_FILE, saved.model_copy(update={"decoding": best, "provenance": provenance}), complete=True
        )
