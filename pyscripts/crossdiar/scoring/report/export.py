"""Tables as CSV and LaTeX, in which a name stays text whatever its characters."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from crossdiar.core.spreadsheets import as_cell

_LATEX = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "[": "{[}",  # after the end of a row, these two would be taken for its options
    "*": "{*}",
    "\n": " ",
}


def as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """The rows of a results.json. An interval becomes two columns, and a list or a mapping one."""
    flat = [{name: as_cell(cell) for key in row for name, cell in _columns(key, row[key]).items()} for row in rows]
    writer = csv.DictWriter(text := io.StringIO(), list(dict.fromkeys(key for row in flat for key in row)))
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()


def _columns(key: str, value: object) -> dict[str, object]:
    if key.endswith("_interval"):
        low, high = value if isinstance(value, list) else (None, None)
        return {key.replace("interval", "low"): low, key.replace("interval", "high"): high}
    if isinstance(value, dict):
        return {key: "; ".join(f"{name}={setting}" for name, setting in value.items())}
    return {key: " ".join(value) if isinstance(value, list) else value}


def as_latex(headings: Sequence[str], lines: Sequence[Sequence[object]], left: Sequence[int], note: str) -> str:
    """A tabular that needs no package, below `note` as a comment. The columns in `left` are aligned so."""
    columns = "".join("l" if number in left else "r" for number in range(len(headings)))
    head, *body = (" & ".join(_latex_cell(str(cell)) for cell in line) + r" \\" for line in (headings, *lines))
    table = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([*(f"% {line}" for line in note.splitlines()), *table, ""])


def _latex_cell(text: str) -> str:
    return re.sub(r"([-'])(?=\1)", r"\1{}", text.translate(str.maketrans(_LATEX)))  # two would be joined into one sign
