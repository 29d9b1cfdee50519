"""Users' text in CSV files."""

import re

_FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")


def as_cell(value: object) -> object:
    """A spreadsheet would run text that starts as a formula does, so that gets an apostrophe before it."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
