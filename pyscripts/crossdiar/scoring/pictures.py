"""Pictures in files of their own: DET curves, timelines and clouds of features. The file's ending picks the format."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy.special import ndtri

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import atomic_path
from crossdiar.core.overwriting import is_stream
from crossdiar.core.turns import Turn
from crossdiar.scoring.eer import ErrorCurve

_DET_PERCENTS = (0.1, 0.5, 1, 2, 5, 10, 20, 40, 60)
# A dollar sign in a name is not mathematics, and an SVG leaves its letters to the viewer's fonts.
_style = rc_context({"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "crossdiar"})


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf") and not is_stream(path):
        raise CrossdiarError(f"{path}: a picture's name ends in .png, .svg or .pdf")


@_style
def draw_det(path: Path, curves: Mapping[str, ErrorCurve], title: str) -> None:
    figure = Figure((5.5, 5.5), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        points = (ndtri(rates.clip(1e-6, 1 - 1e-6)) for rates in (curve.false_alarms, curve.misses))
        axes.plot(*points, label=f"EER {curve.eer:.2f}%: {name}", linewidth=1.2)
    ticks, labels = [ndtri(percent / 100) for percent in _DET_PERCENTS], [f"{each:g}" for each in _DET_PERCENTS]
    axes.set(xlim=(ticks[0], ticks[-1]), xticks=ticks, xticklabels=labels, xlabel="False alarms, %", title=title)
    axes.set(ylim=(ticks[0], ticks[-1]), yticks=ticks, yticklabels=labels, ylabel="Misses, %")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left", fontsize="small")
    _save(figure, path)


@_style
def draw_timeline(path: Path, turns: Sequence[Turn], seconds: float, title: str) -> None:
    speakers = list(dict.fromkeys(turn.speaker for turn in turns))
    figure = Figure((10, 1.1 + 0.35 * max(len(speakers), 1)), layout="constrained")
    axes = figure.subplots()
    unit, per_unit = ("minutes", 60) if seconds > 600 else ("seconds", 1)
    for lane, speaker in enumerate(speakers):
        bars = [(start / per_unit, (end - start) / per_unit) for start, end, own in turns if own == speaker]
        axes.broken_barh(bars, (lane - 0.35, 0.7), facecolor=f"C{lane}")
    axes.set(xlim=(0, max(seconds, 1) / per_unit), ylim=(max(len(speakers), 1) - 0.5, -0.5), xlabel=unit, title=title)
    axes.set_yticks(range(len(speakers)), speakers)
    _save(figure, path)


@_style
def draw_clouds(path: Path, panels: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """Each panel has a title, and named sets of points in a plane."""
    figure = Figure((3.6 * len(panels), 3.6), layout="constrained")
    for number, (title, clouds) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number, xticks=[], yticks=[])
        for name, points in clouds.items():
            axes.scatter(points[:, 0], points[:, 1], s=6, alpha=0.6, linewidths=0, label=name)
        axes.set_title(title, fontsize="small")
    figure.axes[0].legend(markerscale=2)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    check_picture_path(path)
    with atomic_path(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        kind = path.suffix[1:].lower() or "png"
        no_date = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # so that a result has one picture
        figure.savefig(scratch, format=kind, dpi=120, metadata=no_date.get(kind))
