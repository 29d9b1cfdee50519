"""Any corpus that lhotse has a recipe for."""

import io
import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from crossdiar.core.errors import CrossdiarError, some_of, suggestion
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.labels import speakers_in
from crossdiar.data.manifests import from_lhotse

Options = Iterable[tuple[str, Any]]  # keyword arguments of a recipe

log = logging.getLogger(__name__)


def download(recipe: str, folder: Path, options: Options = ()) -> None:
    """Download a corpus with one of lhotse's recipes, or go on with a download that broke off."""
    _call("download", recipe, folder, dict(options))


def write_conversations(recipe: str, corpus: Path, out: Path, options: Options = ()) -> None:
    """A lhotse corpus whose supervisions say who spoke when: a labelled folder for each of its parts."""
    write_parts(read_parts(recipe, corpus, dict(options)), out)


def write_utterances(recipe: str, corpus: Path, out: Path, options: Options = ()) -> None:
    """A lhotse corpus with one speaker in each recording: a folder of source speech for each of its parts."""
    parts = read_parts(recipe, corpus, dict(options))
    write_parts({name: _without_turns(folder) for name, folder in parts.items()}, out)


def read_parts(recipe: str, corpus: Path, options: Mapping[str, Any]) -> dict[str, DataFolder]:
    if not corpus.exists():
        raise CrossdiarError(f"{corpus}: no such file or folder")
    # Some recipes need a place for their manifests, and most draw progress bars that would fill a log.
    with tempfile.TemporaryDirectory() as scratch, redirect_stderr(io.StringIO()):
        manifests = _call("prepare", recipe, corpus, {"output_dir": Path(scratch), **options})
        parts = {name: from_lhotse(*pair, corpus) for name, pair in _manifest_pairs(manifests) if len(pair[0])}
    if not parts:
        raise CrossdiarError(f"{corpus}: lhotse's {recipe} recipe found no recordings")
    for folder in parts.values():
        folder.shared_speaker_ids = False  # some corpora number their speakers anew in each recording
    return parts


def _call(action: str, recipe: str, folder: Path, options: Mapping[str, Any]) -> Any:
    import lhotse.recipes

    prefix = f"{action}_"
    known = {name.removeprefix(prefix): work for name, work in vars(lhotse.recipes).items() if name.startswith(prefix)}
    if recipe not in known:
        raise CrossdiarError(f"lhotse cannot {action} a corpus named {recipe}{suggestion(recipe, known)}")
    try:
        return known[recipe](folder.absolute(), **options)
    except Exception as error:  # recipes assert, or fail wherever a corpus is not as they expect
        raise CrossdiarError(f"{folder}: lhotse could not {action} {recipe}: {type(error).__name__}: {error}") from None


def _manifest_pairs(manifests: Any, *names: str) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """Recordings and supervisions, by part. Recipes nest them by split, by language, or not at all."""
    if isinstance(manifests, tuple):
        manifests = dict(zip(("recordings", "supervisions"), manifests, strict=False))
    if not isinstance(manifests, Mapping):
        return
    if "recordings" in manifests:
        yield "-".join(names) or "all", (manifests["recordings"], manifests.get("supervisions") or [])
        return
    for name, part in manifests.items():
        yield from _manifest_pairs(part, *names, name)


def _without_turns(folder: DataFolder) -> DataFolder:
    """An utterance's supervision takes in its pauses, so speech detection finds the speech instead."""
    alone = {name: turns[0].speaker for name, turns in folder.turns.items() if len(speakers_in(turns)) == 1}
    speakers = folder.speakers | alone
    if others := sorted(folder.audio.keys() - speakers.keys()):
        raise CrossdiarError(f"{folder.path}: expected one speaker in each recording, but not so in {some_of(others)}")
    return DataFolder(folder.path, folder.audio, speakers=speakers)


def write_parts(parts: Mapping[str, DataFolder], out: Path) -> None:
    for name, folder in parts.items():
        write_kaldi(folder, out / name)
        log.info("%s: %d recordings", out / name, len(folder.audio))
