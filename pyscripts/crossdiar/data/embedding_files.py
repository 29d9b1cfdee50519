"""Embeddings on disk: a Kaldi ark with its scp, or an npy matrix with its rows' ids in a text file."""

import io
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

import kaldiio
import numpy as np
from kaldiio.matio import read_ascii_mat, read_matrix_or_vector, read_token

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none, atomic_path, read_text, remove, write_lines
from crossdiar.core.overwriting import is_stream
from crossdiar.data.embedding_records import ModelRecord, has_own_record, record_of, write_record
from crossdiar.data.feature_store import has_own_scp, write_ark


def check_embedding_path(path: Path) -> None:
    if path.suffix not in (".ark", ".npy") and not is_stream(path):
        raise CrossdiarError(f"{path}: embeddings are kept in a file that ends in .ark or .npy")


@all_or_none()
def write_embeddings(path: Path, embeddings: Mapping[str, np.ndarray], model: ModelRecord | None = None) -> None:
    """With the record of their `model` beside them, unless they go to a pipe or a device."""
    check_embedding_path(path)
    if path.suffix == ".npy":
        with atomic_path(path) as scratch:
            np.save(scratch, np.stack(list(embeddings.values())))
        write_lines(index_of(path), embeddings)
    else:
        write_ark(path, embeddings.items())
    if model and not is_stream(path):
        write_record(path, embeddings, model)
    elif has_own_record(path):
        remove(record_of(path))


def index_of(path: Path) -> Path:
    return path.with_suffix(".ids" if path.suffix == ".npy" else ".scp")


def has_own_index(path: Path) -> bool:
    """Whether the file at `index_of(path)` was written with `path`, as far as its content shows."""
    if path.suffix == ".ark":
        return has_own_scp(path)
    try:
        return path.is_file() and index_of(path).is_file() and bool(read_embeddings(path))
    except CrossdiarError:
        return False


def text_ark(name: str, embedding: np.ndarray) -> str:
    kaldiio.save_ark(buffer := io.BytesIO(), {name: embedding}, text=True)
    return buffer.getvalue().decode()


def read_embeddings(path: Path) -> dict[str, np.ndarray]:
    check_embedding_path(path)
    try:
        if path.suffix == ".npy":
            embeddings = dict(zip(read_text(path.with_suffix(".ids")).split(), np.load(path), strict=True))
        else:
            embeddings = dict(_read_ark(path))
        if np.stack(list(embeddings.values())).ndim != 2:
            raise ValueError("its entries are not vectors")
    except (ValueError, AssertionError, RuntimeError, EOFError, struct.error) as error:
        raise CrossdiarError(f"{path}: damaged, or not a file of embeddings ({error})") from None
    return embeddings


def _read_ark(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """kaldiio's own loop would unpickle an ark that told it to."""
    with path.open("rb") as file:
        while name := read_token(file):
            yield name.strip(), (read_matrix_or_vector if file.peek(1)[:1] == b"\0" else read_ascii_mat)(file)
