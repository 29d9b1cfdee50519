"""Output folders list the files that we wrote in them, so that a user's own are never replaced."""

from pathlib import Path

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.core.files import read_text, write_lines
from crossdiar.data.sources import is_audio, label_kind

LIST = ".written"
DATA_FILES = frozenset(
    {
        *("wav.scp", "segments", "utt2spk", "spk2utt", "reco2dur", "reco2num_spk", "rttm", "uem", "simulated"),
        *("feats.scp", "features.yaml", "utt2domain", "recordings.jsonl.gz", "supervisions.jsonl.gz"),
    }
)


def written_files(path: Path) -> set[str]:
    listed = read_text(path / LIST).split() if (path / LIST).is_file() else []
    return {name for name in listed if name in DATA_FILES and (path / name).exists()}


def refuse_foreign(path: Path) -> None:
    """Audio and labels count too: a wav.scp or a manifest beside them would hide them."""
    if path.is_file():
        raise CrossdiarError(f"{path}: is a file; name a folder to write to")
    data = {name for name in _names(path) if name in DATA_FILES or is_audio(Path(name)) or label_kind(Path(name))}
    if foreign := sorted(data - written_files(path)):
        raise CrossdiarError(f"{path}: holds {some_of(foreign)}, which crossdiar did not write; choose another folder")


def clear_output(path: Path) -> None:
    """Remove the last data that we wrote here: tables or features that were left would pass for the new data's."""
    refuse_foreign(path)
    for name in sorted(written_files(path), reverse=True):  # wav.scp first
        (path / name).unlink()


def claim(path: Path, name: str) -> Path:
    """List a file before it is written, so that a command that is killed can be run again."""
    write_lines(path / LIST, sorted({*written_files(path), name}))
    return path / name


def _names(path: Path) -> list[str]:
    return [file.name for file in path.iterdir() if file.name[0] != "."] if path.is_dir() else []
