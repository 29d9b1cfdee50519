"""The text tables that come with corpora."""

from pathlib import Path
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text


class Row(NamedTuple):
    place: str  # file and line, for messages
    fields: list[str]


def read_rows(path: Path, columns: int, separator: str | None = None) -> list[Row]:
    """The rows that are not blank, each of at least so many columns."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        row = Row(f"{path}:{number}", [field.strip() for field in line.split(separator)])
        if not any(row.fields):
            continue
        if len(row.fields) < columns:
            apart = f"apart by {separator or ' '!r}"
            raise CrossdiarError(f"{row.place}: expected {columns} columns {apart}, found {line[:80]!r}")
        rows.append(row)
    return rows
