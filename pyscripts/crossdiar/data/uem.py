"""UEM files: the regions of each recording that are labelled and scored."""

from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import read_text, write_lines
from crossdiar.data.rttm import COMMENT_MARKS, parse_seconds

Region = tuple[float, float]


def read_uem(*paths: Path, ids: Container[str] = ()) -> dict[str, list[Region]]:
    """Each recording's regions, in time order, with those that overlap or touch joined.

    A line that starts with one of the `ids` is no comment, whatever that id starts with.
    """
    regions: dict[str, list[Region]] = {}
    for path in paths:
        for number, fields in enumerate(map(str.split, read_text(path).split("\n")), 1):
            if fields and (fields[0] in ids or not fields[0].startswith(COMMENT_MARKS)):
                try:
                    regions.setdefault(fields[0], []).append(_region_in(fields))
                except ValueError as error:
                    raise CrossdiarError(f"{path}:{number}: {error}") from None
    return {recording: join_regions(its_regions) for recording, its_regions in regions.items()}


def _region_in(fields: Sequence[str]) -> Region:
    if len(fields) != 4:
        raise ValueError(
            f"{len(fields)} fields, not 4 (ids cannot hold spaces); a UEM line is: recording channel start end"
        )
    start, end = parse_seconds(fields[2], "start"), parse_seconds(fields[3], "end")
    if end < start:
        raise ValueError(f"the region ends at {fields[3]}, before its start at {fields[2]}")
    return start, end


def join_regions(regions: Iterable[Region], longest_gap: float = 0) -> list[Region]:
    """In time order, with those joined that overlap or lie at most `longest_gap` seconds apart."""
    joined: list[Region] = []
    for start, end in sorted(regions):
        if joined and start - joined[-1][1] <= longest_gap:
            joined[-1] = (joined[-1][0], max(joined[-1][1], end))
        else:
            joined.append((start, end))
    return joined


def write_uem(path: Path, regions: Mapping[str, Sequence[Region]]) -> None:
    write_lines(path, (f"{name} 1 {start:.3f} {end:.3f}" for name in sorted(regions) for start, end in regions[name]))
