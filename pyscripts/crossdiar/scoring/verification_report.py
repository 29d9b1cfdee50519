"""The table of a verification run: every system on every trial list, each against the first system."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from crossdiar.config import read_yaml
from crossdiar.core.errors import CrossdiarError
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
ADDED_PARTS = "network.adapters.", "network.whitenings."


def write_report(
    exp: Path, systems: Mapping[str, Path], sets: Sequence[str], with_cohort: bool = False, main: str | None = None
) -> None:
    """Write results.json, results.md and det/. `systems` gives each one's model.

    A second table sets the system `main` against each of the others.
    """
    if main and main not in systems:
        raise CrossdiarError(f"--main {main}: is not one of the systems: {', '.join(systems)}")
    rows, parts = [], []
    sizes = {system: _count_parameters(model, *ADDED_PARTS) for system, model in systems.items()}
    for name in sets:
        own = _score_set(exp, list(systems), name, with_cohort, main)
        for row in own:
            row["added_parameters"] = sizes[row["system"]] - sizes[own[0]["system"]]
        rows += own
        parts += [f"## {name}", _table(own), _main_table(own, main) if main else "", _accuracy(exp, systems, name)]
    scoring = "Cosines are normalised against the cohort." if with_cohort else "Scores are cosines."
    parts.append(
        f"{scoring} Each cell has EER in percent and minDCF, and then the relative change in EER from the first row, "
        "with its 95% interval from resampling speakers."
    )
    write_text(exp / "results.md", "\n\n".join(filter(None, parts)) + "\n")
    write_text(exp / "results.json", json.dumps(rows, indent=2) + "\n")


def _score_set(exp: Path, systems: Sequence[str], name: str, with_cohort: bool, main: str | None) -> list[Row]:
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
            rows.append(
                {"system": system, "set": name, "list": path.name, "trials": len(trials.enrol)}
                | {"eer": curve.eer, "min_dcf": curve.min_dcf(), "threshold": curve.eer_threshold}
                | _change("change", system, systems[0], curves, draws)
                | (_change("main_change", main, system, curves, draws) if main else {})
            )
    return rows


def _change(
    key: str, system: str, baseline: str, curves: Mapping[str, ErrorCurve], draws: Mapping[str, np.ndarray]
) -> Row:
    """In EER, in percent of the baseline's, with its 95% interval over the same draws of the speakers."""
    new, old = (np.append(curves[each].eer, draws[each]) for each in (system, baseline))
    changes = 100 * (new - old) / old.clip(min=0.01)
    return {key: float(changes[0]), f"{key}_interval": np.percentile(changes[1:], [2.5, 97.5]).tolist()}


def _format_change(row: Row, key: str) -> str:
    return "{:+.0f}% ({:+.0f} to {:+.0f})".format(row[key], *row[f"{key}_interval"])


def _count_parameters(model: Path, *prefixes: str) -> int:
    return sum(count_parameters(model / "model.safetensors", prefix) for prefix in prefixes) if model.is_dir() else 0


def _table(rows: Sequence[Row]) -> str:
    lists = list(dict.fromkeys(row["list"] for row in rows))
    cells: dict[str, list[str]] = {}
    for row in rows:
        cell = f"{row['eer']:.2f}, {row['min_dcf']:.2f}"
        if row["system"] != rows[0]["system"]:
            cell += f"; {_format_change(row, 'change')}"
        cells.setdefault(row["system"], [row["system"], f"{row['added_parameters']:,}"]).append(cell)
    return tabulate(cells.values(), ["System", "Added parameters", *lists], "github", disable_numparse=True)


def _main_table(rows: Sequence[Row], main: str) -> str:
    cells: dict[str, dict[str, str]] = {}
    for row in rows:
        if row["system"] not in (main, rows[0]["system"]):
            line = cells.setdefault(row["system"], {f"{main}, against": row["system"]})
            line[row["list"]] = _format_change(row, "main_change")
    return tabulate(cells.values(), "keys", "github", disable_numparse=True) if cells else ""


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
