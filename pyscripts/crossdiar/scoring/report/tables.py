"""The paper's tables, from what egs/tables has left in its folder."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text, write_text
from crossdiar.data.labels import speakers_in
from crossdiar.data.layouts import open_folder
from crossdiar.data.rttm import read_tracks
from crossdiar.scoring.report.comparisons import ATTENTIVE, FINDINGS, Column
from crossdiar.scoring.report.experiment import count_parameters, dev_der
from crossdiar.scoring.report.export import as_csv, as_latex
from crossdiar.scoring.report.results import ONE_SPEAKER
from crossdiar.scoring.report.runs import current_commit
from crossdiar.simulation.plans import Plans
from crossdiar.simulation.summary import hours_of, turn_taking_of
from crossdiar.simulation.turn_taking import measure_turn_taking

SPEAKERS = (2, 3)
BASELINES = {"xvector": "x-vector clustering", "sa": "SA-EEND", "cb": "CB-EEND", "eda": "EEND-EDA"}
METHODS = {
    "pretrain": "BSAC-EEND, not adapted",
    "unlabelled": "BSAC-EEND + DANN, no target labels",
    "finetune": "BSAC-EEND, fine-tuned",
    "control": "BSAC-EEND + DANN's batches, lambda 0",
    "dann": "BSAC-EEND + DANN",
}
POOLINGS = {
    "sc-bsac-mean": "mean",
    "sc-bsac-statistics": "statistics",
    ATTENTIVE: "attentive statistics",
    "sc-bsac-multi-head": "multi-head attention",
}

Row = dict[str, object]


class Table(NamedTuple):
    headings: Sequence[str]
    lines: Sequence[Sequence[str]]
    below: str = ""

    def __str__(self) -> str:
        return tabulate(self.lines, self.headings, "github", disable_numparse=True) + self.below


def write_tables(exp: Path, seeds: int, dscore: Path | None = None, with_baselines: bool = True) -> str:
    """With a checkout of `dscore`, each cell has that scorer's DER too."""
    runs = {count: exp / f"spk{count}" for count in SPEAKERS}
    columns = [Column(run, count, name, seeds) for count, run in runs.items() for name in _test_sets(run)]
    after_sm = {ONE_SPEAKER: "one speaker"}
    after_sm |= {f"sm-{key}-finetune": f"{name}, fine-tuned" for key, name in BASELINES.items() if with_baselines}
    after_sm |= {f"sm-bsac-{method}": name for method, name in METHODS.items()}
    after_sc = {f"sc-bsac-{method}": name for method, name in METHODS.items()}
    counting, systems = _counting(columns) if with_baselines else "", after_sm | after_sc
    rows: list[Row] = []
    ders, for_three = partial(_der_table, rows=rows, dscore=dscore), [each for each in columns if each.speakers == 3]
    tables = {
        "Data": Table(["Set", "Recordings", "Hours", "Overlap, % of speech"], list(_data_rows(runs))),
        "After SM": ders(columns, after_sm, _sizes(columns[0], after_sm))._replace(below=counting),
        "After SC": ders(columns, after_sc, {}),
        "Pooling": ders(for_three, POOLINGS, _costs(runs[3])),
        "The paper's findings": _findings(columns, {*systems, *POOLINGS})._replace(below=_learning(columns, systems)),
        "The encoder": _probe(exp / "probe"),
        "The search, on the two-speaker dev set after SC": _search(runs[2]),
    }
    text = "\n\n".join(f"## {title}\n\n{table}" for title, table in tables.items())
    text += (
        f"\n\nDER is in percent; {columns[0].rule}. Each cell has its 95% interval, and then the relative change from "
        "its table's baseline with the paired interval. The baseline is fine-tuned BSAC-EEND; for DANN with no labels "
        "it is the model not adapted, as both decode with the source's settings; for poolings it is attentive "
        f"statistics. Intervals come from resampling recordings, and the {seeds} seeds of the last three methods."
    )
    if commit := current_commit():
        text += f" Scored at commit {commit}."
    write_text(exp / "results.md", text + "\n")
    write_text(exp / "results.json", json.dumps(rows, indent=2) + "\n")
    write_text(exp / "results.csv", as_csv(rows))
    latex = [as_latex(table.headings, table.lines, [0], title) for title, table in tables.items()]
    write_text(exp / "results.tex", "\n".join(latex))
    return text


def _test_sets(run: Path) -> list[str]:
    return read_text(run / "conf" / "test_sets").split()


def _heading(column: Column) -> str:
    return f"{column.speakers} speakers, {column.name}" + " (simulated)" * column.data.simulated


def _baseline_of(system: str) -> str:
    if system in POOLINGS:
        return ATTENTIVE
    simulation = "sc" if system.startswith("sc-") else "sm"
    return f"{simulation}-bsac-{'pretrain' if system.endswith('unlabelled') else 'finetune'}"


def _der_table(
    columns: Sequence[Column],
    systems: Mapping[str, str],
    extras: Mapping[str, Mapping[str, str]],
    rows: list[Row],
    dscore: Path | None,
) -> Table:
    """`extras` has more columns, by heading and system. Each cell is also added to `rows`."""
    lines = []
    for system, title in systems.items():
        lines.append([title, *(cells.get(system, "") for cells in extras.values())])
        for column in columns:
            result = column.compare(system, baseline := _baseline_of(system))
            cell = "{:.2f} ({:.1f} to {:.1f})".format(result.der, *result.der_interval)
            if system != baseline:
                cell += "; {:+.1f}% ({:+.1f} to {:+.1f})".format(result.change, *result.change_interval)
            where = {"speakers": column.speakers, "set": column.name, "simulated": column.data.simulated}
            rows.append({"system": system, "baseline": baseline} | where | vars(result))
            if dscore:
                rows[-1]["dscore_der"] = theirs = column.der_by_dscore(dscore, system)
                cell += f"; dscore {theirs:.2f}"
            lines[-1].append(cell)
    return Table(["System", *extras, *map(_heading, columns)], lines)


def _sizes(column: Column, systems: Mapping[str, str]) -> dict[str, dict[str, str]]:
    folders = {system: column.run / "tuned" / column.folders(system)[0] for system in systems if system != ONE_SPEAKER}
    counts = {system: sum(map(count_parameters, path.rglob("model.safetensors"))) for system, path in folders.items()}
    return {"Parameters": {system: f"{count / 1e6:.2f} M" for system, count in counts.items()}}


def _costs(run: Path) -> dict[str, dict[str, str]]:
    heads, times = {}, {}
    for system in POOLINGS:
        model = run / "models" / system
        checkpoint = max((model / "checkpoints").glob("*.safetensors"), key=lambda path: path.stat().st_mtime)
        heads[system] = f"{count_parameters(checkpoint, 'model/domain_head.'):,}"
        last = json.loads(read_text(model / "history.jsonl").splitlines()[-1])
        times[system] = f"{1000 * last['seconds'] / last['step']:.0f}"
    return {"Head's parameters": heads, "A step, ms": times}


def _counting(columns: Sequence[Column]) -> str:
    parts = []
    for column in columns:
        found, reference = (
            read_tracks(column.run / "diarize/sm-eda-finetune" / column.name / "rttm"),
            column.labels.reference,
        )
        right = sum(len(found.get(name, {})) == len(speakers) for name, speakers in reference.items())
        parts.append(f"{right} of {len(reference)} recordings ({_heading(column)})")
    return f"\n\nEEND-EDA counts the speakers itself, up to the column's number. It is right in {' and '.join(parts)}."


def _data_rows(runs: Mapping[int, Path]) -> Iterator[list[str]]:
    for count, run in runs.items():
        for name, title in ("train-sm", "SM"), ("train", "SC"):
            plans = Plans(run / "plans" / name)
            if (method := plans.config.simulation.method.upper()) != title:
                raise CrossdiarError(f"{plans.path}: are {method} mixtures, and the tables would call them {title}")
            overlap = turn_taking_of(plans).overlap_share
            yield [f"{count} speakers, {title}", f"{len(plans):,}", f"{hours_of(plans):.1f}", f"{100 * overlap:.1f}"]
        for name in "target", "target-dev", *_test_sets(run):
            folder = open_folder(run / "fbank" / name)
            overlap, hours = (
                measure_turn_taking(folder.turns.values()).overlap_share,
                sum(folder.durations.values()) / 3600,
            )
            counts = sorted({len(speakers_in(turns)) for turns in folder.turns.values()})
            title = f"{count} speakers, {name}" + " (simulated)" * folder.simulated
            title += f", with {counts[0]} to {counts[-1]} talking" * (counts != [count])
            yield [title, f"{len(folder.audio):,}", f"{hours:.1f}", f"{100 * overlap:.1f}"]


def _findings(columns: Sequence[Column], systems: set[str]) -> Table:
    lines = [
        [finding.claim, _heading(column), finding.verdict(column)]
        for finding in FINDINGS
        for column in columns
        if column.speakers == finding.speakers and systems >= {finding.better, *finding.worse}
    ]
    return Table(["Finding", "Set", "Here"], lines)


def _learning(columns: Sequence[Column], systems: Mapping[str, str]) -> str:
    doubtful = [
        f"{system} ({_heading(column)})"
        for system in systems
        for column in columns
        if system != ONE_SPEAKER and column.compare(system, ONE_SPEAKER).sign >= 0
    ]
    return f"\n\nSystems that are not shown to beat one speaker: {', '.join(doubtful) or 'none'}."


def _probe(path: Path) -> Table:
    accuracies = json.loads(read_text(path / "probe.json"))
    lines = [[model, f"{right['chunk']:.1f}", f"{right['frame']:.1f}"] for model, right in accuracies.items()]
    headings = ["Model", "A new domain classifier's accuracy, from a chunk", "From a frame"]
    return Table(headings, lines, "\n\n![Both domains' features](probe/encoder.png)")


def _search(run: Path) -> Table:
    candidates = [line.split() for line in read_text(run / "conf" / "search").splitlines()]
    ders = [dev_der(run / "tuned" / f"search-{number}") for number in range(len(candidates))]
    lines = [
        [method, " ".join(settings), f"{der:.2f}"] for (method, *settings), der in zip(candidates, ders, strict=True)
    ]
    return Table(["Method", "Settings", "Dev DER"], lines)
