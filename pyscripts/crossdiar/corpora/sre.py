"""NIST's speaker recognition evaluations of 2004 to 2008, as recordings of single speakers."""

from collections.abc import Sequence
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.corpora.search import Files, name_releases
from crossdiar.corpora.tables import Row, read_rows
from crossdiar.corpora.telephone import CHANNELS, Side, require_sph2pipe, write_sides

# A file's name is unique only within its evaluation.
EVALUATIONS = {
    "LDC2006S44": "sre2004",
    "LDC2011S01": "sre2005",
    "LDC2011S04": "sre2005",
    "LDC2011S09": "sre2006",
    "LDC2011S10": "sre2006",
    "LDC2012S01": "sre2006",
    "LDC2011S05": "sre2008",
    "LDC2011S08": "sre2008",
}


def write_sre(speaker_list: Path, releases: Sequence[Path], out: Path) -> None:
    """NIST SRE 2004 to 2008: one recording for each side that OpenSLR 15's speaker_list names."""
    require_sph2pipe()
    rows = read_rows(speaker_list, 5)
    sides = []
    for number, folder in name_releases(releases, EVALUATIONS).items():
        if not (found := _sides(rows, EVALUATIONS[number], Files(folder).by_stem(".sph"))):
            raise CrossdiarError(f"{folder}: found no .sph file that {speaker_list} lists for {EVALUATIONS[number]}")
        sides += found
    write_sides(sides, out)


def _sides(rows: Sequence[Row], wanted: str, audio: dict[str, Path]) -> list[Side]:
    sides = []
    for place, (speaker, gender, evaluation, call, side, *_) in rows:
        if evaluation.lower() == wanted and (file := audio.get(call.lower())):
            if side.upper() not in CHANNELS:
                raise CrossdiarError(f"{place}: the side is A or B, not {side!r}")
            sides.append(Side(f"{speaker}-{gender.lower()}", f"{wanted}-{call.lower()}", file, CHANNELS[side.upper()]))
    return sides
