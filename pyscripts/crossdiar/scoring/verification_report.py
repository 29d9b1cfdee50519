"""The table of a verification run: every system on every trial list, each against the first system."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from crossdiar.config import read_yaml
from crossdiar.core.files import write_text
from crossdiar.data.embedding_files import read_embeddings
from crossdiar.data.embedding_records import common_model, read_record
from crossdiar.data.kaldi import read_table
from crossdiar.data.sources import walk_files
from crossdiar.data.trials import read_trials, require_known
from crossdiar.data.utterances import DOMAINS
from crossdiar.scoring.cosine import score_trials
from crossdiar.scoring.eer import ErrorCurve, resampled_eers
from crossdiar.scoring.pictures import draw_det
from crossdiar.scoring.report.experiment import count_parameters

Row = dict[str, Any]


def write_report(exp: Path, systems: Mapping[str, Path], sets: Sequence[str], with_cohort: bool = False) -> None:
    """Write results.json, results.md and det/. `systems` gives each one's model."""
    rows, parts = [], []
    for name in sets:
        own = _score_set(exp, list(systems), name, with_cohort)
        for row in own:
            row["added_parameters"] = _count_parameters(systems[row["system"]], "network.adapters.")
        rows += own
        parts += [f"## {name}", _table(own), _accuracy(exp, systems, name)]
    scoring = "Cosines are normalised against the cohort." if with_cohort else "Scores are cosines."
    parts.append(
        f"{scoring} Each cell has EER in percent and minDCF, and then the relative change in EER from the first row, "
        "with its 95% interval from resampling speakers."
    )
    write_text(exp / "results.md", "\n\n".join(filter(None, parts)) + "\n")
    write_text(exp / "results.json", json.dumps(rows, indent=2) + "\n")


def _score_set(exp: Path, systems: Sequence[str], name: str, with_cohort: bool) -> list[Row]:
    embeddings, cohorts = {}, {}
    for system in systems:
        files = [exp / "embeddings" / system / which / "embeddings.ark" for which in (name, *["cohort"] * with_cohort)]
        stored = {file: read_embeddings(file) for file in files}
        common_model({str(file): read_record(file, own) for file, own in stored.items()})
        embeddings[system] = stored[files[0]]
        if with_cohort:
            cohorts[system] = stored[files[-1]]
    speakers, rows = read_table(exp / "trials" / name / "utt2spk"), []
    for path in walk_files(exp / "trials" / name / "lists"):
        trials = read_trials(path)
        assert trials.targets is not None
        require_known(trials, embeddings[systems[0]], path, "among the embeddings")
        scores = {
            system: score_trials(trials, embeddings[system], cohorts[system].values() if cohorts else None)
            for system in systems
        }
        curves = {system: ErrorCurve.of(own, trials.targets) for system, own in scores.items()}
        draw_det(exp / "det" / f"{name}-{path.name}.svg", curves, f"{name}: {path.name}")
        owners = np.unique([speakers.get(each, each) for each in trials.names], return_inverse=True)[1]
        draws = resampled_eers(scores, trials.targets, owners[trials.enrol], owners[trials.test])
        for system, curve in curves.items():
            changes = _change(draws[system], draws[systems[0]])
            rows.append(
                {"system": system, "set": name, "list": path.name, "trials": len(trials.enrol)}
                | {"eer": curve.eer, "min_dcf": curve.min_dcf(), "threshold": curve.eer_threshold}
                | {"change": float(_change(np.array(curve.eer), np.array(curves[systems[0]].eer)))}
                | {"change_interval": np.percentile(changes, [2.5, 97.5]).tolist()}
            )
    return rows


def _change(eers: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    return 100 * (eers - baseline) / baseline.clip(min=0.01)


def _count_parameters(model: Path, prefix: str) -> int:
    return count_parameters(model / "model.safetensors", prefix) if model.is_dir() else 0


def _table(rows: Sequence[Row]) -> str:
    lists = list(dict.fromkeys(row["list"] for row in rows))
    cells: dict[str, list[str]] = {}
    for row in rows:
        cell = f"{row['eer']:.2f}, {row['min_dcf']:.2f}"
        if row["system"] != rows[0]["system"]:
            cell += "; {:+.0f}% ({:+.0f} to {:+.0f})".format(row["change"], *row["change_interval"])
        cells.setdefault(row["system"], [row["system"], f"{row['added_parameters']:,}"]).append(cell)
    return tabulate(cells.values(), ["System", "Added parameters", *lists], "github", disable_numparse=True)


def _accuracy(exp: Path, systems: Mapping[str, Path], name: str) -> str:
    """Of the classifier, on the utterances that are known to be from a domain that it has learnt."""
    known = exp / "trials" / name / DOMAINS
    for system, model in systems.items():
        if known.exists() and (path := exp / "embeddings" / system / name / DOMAINS).exists():
            guesses, domains = read_table(path), read_yaml(model / "config.yaml")["domains"]
            if right := [guesses[each] == domain for each, domain in read_table(known).items() if domain in domains]:
                return (
                    f"The domain classifier ({_count_parameters(model, 'classifier.'):,} parameters) is right on "
                    f"{np.mean(right):.1%} of the {len(right):,} utterances from its {len(domains)} domains."
                )
    return ""
