"""Scores as text."""

from collections.abc import Iterable, Mapping, Sequence

from tabulate import tabulate, tabulate_formats

from crossdiar.core.errors import CrossdiarError, suggestion

OVERALL = "*** OVERALL ***"

# dscore's columns keep their places, for scripts that count them.
HEADINGS = {
    "der": "DER",
    "jer": "JER",
    "b3_precision": "B3-Precision",
    "b3_recall": "B3-Recall",
    "b3_f1": "B3-F1",
    "gkt_ref_sys": "GKT(ref, sys)",
    "gkt_sys_ref": "GKT(sys, ref)",
    "h_ref_given_sys": "H(ref|sys)",
    "h_sys_given_ref": "H(sys|ref)",
    "mi": "MI",
    "nmi": "NMI",
    "miss": "Miss",
    "false_alarm": "FA",
    "confusion": "Confusion",
}


def score_table(
    label_headings: Sequence[str],
    rows: Iterable[tuple[Sequence[str], Mapping[str, float]]],
    digits: int = 2,
    style: str = "simple",
) -> str:
    """A line for each row: its labels, then the scores that it has."""
    if style not in tabulate_formats:
        raise CrossdiarError(f"unknown table format {style}{suggestion(style, tabulate_formats)}")
    lines, columns = [], []
    for labels, scores in rows:
        columns = [name for name in HEADINGS if name in scores]
        lines.append([*labels, *(f"{scores[name]:.{digits}f}" for name in columns)])
    return tabulate(
        lines,
        [*label_headings, *(HEADINGS[name] for name in columns)],
        tablefmt=style,
        colalign=["left"] * len(label_headings) + ["right"] * len(columns),
        disable_numparse=True,  # an id such as 007 or 1e3 is not a number
    )
