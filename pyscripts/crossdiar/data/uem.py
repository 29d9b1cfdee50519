"""UEM files: the regions of each recording that are labelled and scored."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from crossdiar.files import read_text, write_lines

Region = tuple[float, float]


def read_uem(*paths: Path) -> dict[str, list[Region]]:
    regions: dict[str, list[Region]] = {}
    for path in paths:
        for fields in map(str.split, read_text(path).splitlines()):
            if fields:
                regions.setdefault(fields[0], []).append((float(fields[2]), float(fields[3])))
    return regions


def write_uem(path: Path, regions: Mapping[str, Sequence[Region]]) -> None:
    write_lines(path, (f"{name} 1 {start:.3f} {end:.3f}" for name in sorted(regions) for start, end in regions[name]))
