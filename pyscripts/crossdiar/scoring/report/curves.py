"""Lay out training curves."""

import math
from dataclasses import dataclass

import numpy as np

from crossdiar.scoring.report.axes import Axis
from crossdiar.scoring.report.experiment import History, System

WIDTH, HEIGHT = 480, 220
MAX_POINTS = 150


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: dict[str, list[list[float]]]  # by legend entry: steps and values


def training_charts(system: System) -> list[Chart]:
    charts = (
        _chart(f"{system.name}: diarization loss", system.history, {"training": "loss", "dev": "dev_loss"}),
        _chart(
            f"{system.name}: domain head accuracy",
            system.history,
            {"accuracy": "domain_accuracy", "chance": "domain_chance"},
            top=1,
        ),
    )
    return [chart for chart in charts if chart]


def _chart(title: str, history: History, keys: dict[str, str], top: float | None = None) -> Chart | None:
    lines = {legend: points for legend, key in keys.items() if (points := _points(history, key))}
    if not lines:
        return None
    top = top or 1.05 * max(value for points in lines.values() for _, value in points)
    x = Axis(0, max(history[-1]["step"], 5), 44, WIDTH - 20)
    return Chart(title, x, Axis(0, top if top > 0 else 1, HEIGHT - 36, 10), lines)


def _points(history: History, key: str) -> list[list[float]]:
    """Steps and values. A long history is averaged over runs of neighbours."""
    points = np.array([(row["step"], row[key]) for row in history if math.isfinite(row.get(key, math.nan))])
    runs = np.array_split(points, min(len(points), MAX_POINTS)) if len(points) else []
    return [run.mean(axis=0).tolist() for run in runs]
