"""The AMI meetings, through lhotse's recipe."""

import logging
import tempfile
import zipfile
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.corpora.lhotse_recipes import read_parts, write_parts

MICROPHONES = {"ihm-mix": "Mix-Headset.wav", "sdm": "Array1-01.wav"}  # and how their files' names end
PARTITION = "full-corpus-asr"  # the one that diarization results use
ANNOTATIONS = "ami_public_manual_1.6.2"

log = logging.getLogger(__name__)


def write_ami(microphone: str, corpus: Path, out: Path) -> None:
    """The AMI meetings, from the headsets' mix or from one table microphone: ami-train, ami-dev and ami-test."""
    from lhotse.recipes.ami import PARTITIONS

    if not any(corpus.rglob(f"*.{MICROPHONES[microphone]}")):
        raise CrossdiarError(f"{corpus}: found no audio of {microphone}, such as ES2002a.{MICROPHONES[microphone]}")
    with tempfile.TemporaryDirectory() as scratch:
        annotations = _unpacked_annotations(corpus, Path(scratch))
        parts = read_parts("ami", corpus, {"annotations_dir": annotations, "mic": microphone, "partition": PARTITION})
    for name, folder in parts.items():
        if missing := sorted({*PARTITIONS[PARTITION][name]} - {*folder.audio}):
            log.warning("warning: %s: the %s set lacks %s", corpus, name, some_of(missing))
    write_parts({f"ami-{name}": folder for name, folder in parts.items()}, out)


def _unpacked_annotations(corpus: Path, scratch: Path) -> Path:
    """lhotse would unpack the archive into the corpus, which may be read-only, and would then count as changed."""
    if (corpus / ANNOTATIONS).is_dir():
        return corpus / ANNOTATIONS
    archive = corpus / f"{ANNOTATIONS}.zip"
    if not archive.is_file():
        raise CrossdiarError(f"{corpus}: found no {archive.name} in it, and no folder {ANNOTATIONS}")
    try:
        with zipfile.ZipFile(archive) as files:
            files.extractall(scratch)
    except zipfile.BadZipFile:
        raise CrossdiarError(f"{archive}: is damaged or cut short; remove it and download it again") from None
    return scratch
