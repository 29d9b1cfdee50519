"""The paper's noises and rooms: MUSAN's backgrounds, and the simulated room responses of OpenSLR 26 and 28."""

import logging
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.corpora.search import Files
from crossdiar.corpora.tables import read_rows
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi

ROOM_SIZES = ("smallroom", "mediumroom", "largeroom")
RESPONSES = 10_000

log = logging.getLogger(__name__)


def write_musan(corpus: Path, out: Path) -> None:
    """MUSAN (OpenSLR 17): the noises that its annotations list as backgrounds."""
    lists = [file for file in Files(corpus).all if file.parts[-2:] == ("free-sound", "ANNOTATIONS")]
    if not lists:
        raise CrossdiarError(f"{corpus}: found no noise/free-sound/ANNOTATIONS in it")
    # The list's first line is a title.
    names = [row.fields[0] for row in read_rows(lists[0], 1) if row.fields[0].startswith("noise-free-sound-")]
    if not names:
        raise CrossdiarError(f"{lists[0]}: lists no noises, such as noise-free-sound-0232")
    audio = Files(lists[0].parent).by_stem(".wav")
    if missing := [f"{name}.wav" for name in names if name not in audio]:
        raise CrossdiarError(f"{lists[0].parent}: found no {some_of(missing)}")
    write_kaldi(DataFolder(out, {name: audio[name] for name in names}), out)
    log.info("%s: %d background noises", out, len(names))


def write_rirs(corpus: Path, out: Path, most: int = RESPONSES) -> None:
    """The simulated room responses (OpenSLR 26 or 28): 10,000 of them, spread evenly over the rooms."""
    # The three sizes use the same file names.
    responses = {
        f"{size}-{file.stem}": file
        for file in Files(corpus).all
        if file.suffix.lower() == ".wav" and (size := file.parent.parent.name) in ROOM_SIZES
    }
    if not responses:
        raise CrossdiarError(f"{corpus}: found no responses in it, such as smallroom/Room001/Room001-00001.wav")
    names, count = sorted(responses), min(most, len(responses))
    chosen = [names[index * len(names) // count] for index in range(count)]
    write_kaldi(DataFolder(out, {name: responses[name] for name in chosen}), out)
    log.info("%s: %d of %d room responses", out, count, len(names))
