"""3D-Speaker (Zheng et al. 2023): speakers recorded by several devices at several distances."""

import re
from collections.abc import Mapping
from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.corpora.search import Files
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import read_table, write_kaldi, write_tables
from crossdiar.data.trials import read_trials, require_known, write_trials
from crossdiar.data.utterances import DOMAINS

LISTS = ("cross_device", "cross_distance", "cross_dialect")
LEFT_OUT = "Device09"  # as in the corpus's own recipe
_DOMAIN = re.compile(r"Device\d+_Distance\d+")


def write_3d_speaker(corpus: Path, out: Path) -> None:
    """3D-Speaker as OUT/train and OUT/test, with domains and the three trial lists."""
    files = Files(corpus)
    audio = {file.stem: file for file in files.all if file.suffix.lower() == ".wav"}
    lists = {name: read_trials(files.named(f"trials_{name}")) for name in LISTS}
    for name, trials in lists.items():
        require_known(trials, audio, files.named(f"trials_{name}"), f"among the WAV files of {corpus}")
    tested = {name for trials in lists.values() for name in trials.names}
    speakers = read_table(files.named("train_utt2spk"))
    _write_part({name: speakers[name] for name in speakers if LEFT_OUT not in name}, audio, corpus, out / "train")
    speakers = read_table(files.named("test_utt2spk"))
    _write_part({name: speakers.get(name, name) for name in tested}, audio, corpus, out / "test")
    for name, trials in lists.items():
        write_trials(out / "test" / "trials" / name.replace("_", "-"), trials)


def _write_part(speakers: dict[str, str], audio: Mapping[str, Path], corpus: Path, out: Path) -> None:
    if missing := sorted(speakers.keys() - audio.keys()):
        raise CrossdiarError(f"{corpus}: lacks the audio of {some_of(missing)}; is it fully unpacked?")
    write_kaldi(DataFolder(out, {name: audio[name] for name in speakers}, speakers=speakers), out)
    write_tables(out, {DOMAINS: {name: match[0] for name in speakers if (match := _DOMAIN.search(name))}})
