"""Switchboard-2 and Switchboard Cellular, as recordings of single speakers."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.corpora.search import Files, name_releases
from crossdiar.corpora.tables import Row, read_rows
from crossdiar.corpora.telephone import Side, require_sph2pipe, write_sides

log = logging.getLogger(__name__)


class Layout(NamedTuple):
    """A release's table of calls, and the columns (from 0) of side A. Side B's are the next ones."""

    table: str
    speaker: int
    gender: int
    names_table: str | None = None  # names the calls where `table` does not: two rows each, in the same order


RELEASES = {
    "LDC98S75": Layout("callstat.tbl", speaker=2, gender=5),  # Switchboard-2, phase 1
    "LDC99S79": Layout("callstat.tbl", speaker=2, gender=4, names_table="callinfo.tbl"),  # phase 2
    "LDC2002S06": Layout("callstat.tbl", speaker=3, gender=5),  # phase 3
    "LDC2001S13": Layout("swb_callstats.tbl", speaker=1, gender=3),  # Cellular, part 1
    "LDC2004S07": Layout("swb_callstats.tbl", speaker=1, gender=3),  # part 2
}
BAD_AUDIO = {"sw_40019", "sw_40022", "sw_45024"}  # as Kaldi's scripts list them


def write_switchboard(releases: Sequence[Path], out: Path) -> None:
    """Switchboard-2 and Switchboard Cellular: one recording for each side of a call."""
    require_sph2pipe()
    folders = name_releases(releases, RELEASES)
    write_sides((side for number in folders for side in _sides(Files(folders[number]), RELEASES[number])), out)


def _sides(files: Files, layout: Layout) -> Iterator[Side]:
    calls, audio = _speakers_by_call(files, layout), files.by_stem(".sph")
    if not calls.keys() & audio.keys():
        raise CrossdiarError(f"{files.root}: found no .sph file of the calls in its {layout.table}")
    if missing := sorted(calls.keys() - audio.keys() - BAD_AUDIO):
        log.warning("warning: %s: no audio for %s", files.root, some_of(missing))
    if unlisted := sorted(audio.keys() - calls.keys() - BAD_AUDIO):
        log.warning("warning: %s: no row in %s for %s", files.root, layout.table, some_of(unlisted))
    for call in (calls.keys() & audio.keys()) - BAD_AUDIO:
        for channel, speaker in enumerate(calls[call], 1):
            yield Side(f"sw_{speaker}", call, audio[call], channel)


def _speakers_by_call(files: Files, layout: Layout) -> dict[str, list[str]]:
    rows = read_rows(files.named(layout.table), layout.gender + 2, ",")
    speakers = [_speakers(row, layout) for row in rows]
    if not layout.names_table:
        return dict(zip(map(_call, rows), speakers, strict=True))
    names_table = files.named(layout.names_table)
    calls = [_call(row) for row in read_rows(names_table, 2, ",")]
    if len(calls) != 2 * len(rows) or calls[::2] != calls[1::2]:
        raise CrossdiarError(f"{names_table}: expected two rows for each of the {len(rows)} calls in {layout.table}")
    return dict(zip(calls[::2], speakers, strict=True))


def _call(row: Row) -> str:
    """The file's stem: a table may say 30001, sw_30001 or sw_30001.sph."""
    return "sw_" + row.fields[0].lower().removeprefix("sw_").removesuffix(".sph")


def _speakers(row: Row, layout: Layout) -> list[str]:
    """The genders are not used, but they show that the columns are this release's."""
    speakers, genders = (row.fields[column : column + 2] for column in (layout.speaker, layout.gender))
    if not all(speaker.isalnum() for speaker in speakers) or not {*map(str.upper, genders)} <= {"M", "F"}:
        raise CrossdiarError(
            f"{row.place}: expected two speakers from column {layout.speaker + 1} and two of M or F from column "
            f"{layout.gender + 1}, found {speakers} and {genders}; is the folder named after the right release?"
        )
    return speakers
