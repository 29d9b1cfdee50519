"""Choose the settings of decoding and linking with the lowest DER on dev sets."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from statistics import mean

from crossdiar.config import Config, DecodingConfig
from crossdiar.config.diarization import LinkingConfig, ScoringConfig
from crossdiar.config.files import parse_yaml
from crossdiar.core.activity import Activity
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import same_content
from crossdiar.core.model_files import WEIGHTS, check_model_folder
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import require_labels
from crossdiar.models.choice import Model
from crossdiar.models.folder import save_with_domains
from crossdiar.pipeline.binarization import binarize
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.label_checks import label_faults, name_faults
from crossdiar.pipeline.stages import Segmented
from crossdiar.scoring.der import Errors, diarization_errors

DECODING_CHOICES: dict[str, tuple[float, ...]] = {
    "threshold": (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "median_frames": (1, 3, 5, 7, 11),
    "bridge_seconds": (0.0, 0.2, 0.5, 1.0, 2.0),
}
LINKED_CHOICES = DECODING_CHOICES | {"min_speech_seconds": (0.0, 0.3, 0.5)}
LINKING_NAMES, LINKING_FACTORS = ("distance", "chance_seconds"), (0.5, 0.7, 0.85, 1.2, 1.4, 2)

Settings = tuple[DecodingConfig, LinkingConfig | None]

log = logging.getLogger(__name__)


class DevSet:
    """Labelled recordings that the networks have been over once, so that any settings can be tried on them."""

    def __init__(
        self,
        folder: DataFolder,
        diarizer: Diarizer,
        scoring: ScoringConfig,
        segmented: Mapping[str, Segmented] | None = None,
    ) -> None:
        """`segmented` is what the same networks made of the recordings before."""
        self.folder, self.stages, self.scoring = folder, diarizer.stages, scoring
        require_labels(self.folder)
        regions = self.folder.labelled_regions()
        known = segmented or dict(diarizer.segment_folder(self.folder, sorted(regions)))
        self.segmented = {name: known[name] for name in sorted(regions)}
        self.regions = {
            name: [(begin, min(end, own.seconds)) for begin, end in regions[name]]
            for name, own in self.segmented.items()
        }
        self.seconds = sum(end - begin for own in self.regions.values() for begin, end in own)
        self.activities = lru_cache(maxsize=2)(self._activities)

    def _activities(self, linking: LinkingConfig | None) -> dict[str, Activity]:
        return {name: self.stages.activity(own, linking=linking) for name, own in self.segmented.items()}

    def own_der(self) -> float:
        return self.der(self.stages.config.decoding, self.stages.config.linking)

    def der(self, decoding: DecodingConfig, linking: LinkingConfig | None) -> float:
        turns = {
            name: binarize(own, self.segmented[name].seconds, decoding)
            for name, own in self.activities(linking).items()
        }
        collar = self.scoring.collar
        errors = diarization_errors(self.folder.turns, turns, self.regions, collar, self.scoring.ignore_overlaps)
        if not (total := sum(errors.values(), Errors())).speech:
            raise CrossdiarError(f"{self.folder.path}: a collar of {collar:g} s leaves no speech to tune on")
        return total.der


def best_settings(
    sets: Sequence[DevSet], start: Settings, margin: float = 0, fixed: Collection[str] = ()
) -> tuple[Settings, float]:
    """Improve one setting at a time, until none lowers the DER by more than `margin` of it. All sets count alike.

    `fixed` names the sections, such as `linking`, and the settings, such as `linking.distance`, that stay as they are.
    """

    def free(section: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if section not in fixed and f"{section}.{name}" not in fixed]

    @cache
    def der(settings: Settings) -> float:
        return mean(each.der(*settings) for each in sets)

    def better(now: Settings, others: Iterable[Settings]) -> Settings:
        return rival if der(rival := min(others, key=der)) < (1 - margin) * der(now) else now

    best, previous = start, None
    while best != previous:
        previous = best
        for name in free("linking", LINKING_NAMES):
            if now := best[1]:
                steps = [round(factor * getattr(start[1], name), 3) for factor in LINKING_FACTORS]
                best = better(best, [(best[0], now.model_copy(update={name: step})) for step in steps])
        for name in free("decoding", choices := _choices(start)):
            best = better(best, [(best[0].model_copy(update={name: value}), best[1]) for value in choices[name]])
    return best, der(best)


def _choices(settings: Settings) -> dict[str, tuple[float, ...]]:
    return LINKED_CHOICES if settings[1] else DECODING_CHOICES


def fixed_by(settings: Iterable[str], model: Model) -> set[str]:
    """The names of what a user's settings, such as `linking={distance: 0.3}`, have chosen. Tuning leaves those."""
    fixed = set()
    for setting in settings:
        key, _, text = (part.strip() for part in setting.partition("="))
        fixed |= {key} if "." in key else {f"{key}.{name}" for name in parse_yaml(text, setting) or ()}
        if key.startswith("linking") and not model.config.linking:
            raise CrossdiarError(
                f"{setting}: this model has no embedding, and so no linking; `crossdiar bundle` adds one"
            )
    return {name for name in fixed if name.startswith(("decoding", "linking"))}


def _with_trusted_labels(folder: DataFolder, diarizer: Diarizer, scoring: ScoringConfig) -> DevSet:
    whole = DevSet(folder, diarizer, scoring)
    warnings = name_faults(folder.path, faults := label_faults(folder, diarizer, whole.segmented.items()))
    if not (trusted := folder.without_labels(faults)).labelled_regions():
        raise CrossdiarError(f"no labels are left to tune on: {'; '.join(warnings)}")
    return DevSet(trusted, diarizer, scoring, whole.segmented)


def tune(model: Model, dev: Sequence[Path], config: Config, out: Path, settings: Iterable[str] = ()) -> None:
    """Save the model with the best settings, starting from the config's. Those of its domains stay as they are.

    `settings` are those of the config that the user gave one by one, and are kept.
    """
    fixed = fixed_by(settings, model)
    check_model_folder(out, may_be_same=not model.folder or same_content(model.folder / WEIGHTS, out / WEIGHTS))
    saved = model.config.with_tuning(config)
    diarizer = Diarizer(model._replace(config=saved), config.compute.device)
    sets = [_with_trusted_labels(open_folder(path), diarizer, config.scoring) for path in dev]
    best, der = best_settings(sets, (saved.decoding, saved.linking), fixed=fixed)
    chosen = [f"{name} {getattr(best[0], name):g}" for name in _choices(best)]
    chosen += [f"{name} {getattr(best[1], name):g}" for name in LINKING_NAMES if best[1]]
    names = ", ".join(path.resolve().name for path in dev)
    log.info("%s on %s: DER %.2f with %s", out.name, names, der, ", ".join(chosen))
    provenance = saved.provenance.model_copy(update={"tuned_on": names, "dev_der": round(der, 3)})
    saved = saved.model_copy(update={"decoding": best[0], "linking": best[1], "provenance": provenance})
    save_with_domains(out, model.network, saved, model.embedding, model.folder)
