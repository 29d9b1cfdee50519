"""Which model made a file of embeddings. Two models' embeddings may be of one size, and their cosine means nothing."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_text

CAMPPLUS = "CAM++"


class ModelRecord(NamedTuple):
    name: str
    checksum: str  # of its weights, and of the settings that shape its embeddings
    threshold: float | None = None

    def __str__(self) -> str:
        return f"{self.name} {self.checksum[:8]}"


def record_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.model")


def write_record(path: Path, embeddings: Mapping[str, np.ndarray], model: ModelRecord) -> None:
    """The hash of the file's `embeddings` ties the record to them."""
    write_text(record_of(path), json.dumps({"model": model._asdict(), "embeddings": _sha256(embeddings)}) + "\n")


def read_record(path: Path, embeddings: Mapping[str, np.ndarray]) -> ModelRecord | None:
    """The model of `embeddings` that were read from `path`. None if there is no record, or they have changed."""
    model, sha256 = _parse(record_of(path))
    return model if model and sha256 == _sha256(embeddings) else None


def has_own_record(path: Path) -> bool:
    """Whether the file at `record_of(path)` is a record at all, though it may be out of date."""
    return _parse(record_of(path))[0] is not None


def common_model(records: Mapping[str, ModelRecord | None], assume_same: bool = False) -> ModelRecord | None:
    """The one model of embeddings that are to be used together. The keys say where each came from."""
    known = [(source, model) for source, model in records.items() if model]
    if not known:
        return None
    first, model = known[0]
    for source, other in known:
        if other.checksum != model.checksum:
            raise CrossdiarError(
                f"{source}: its embeddings are of another model ({other}) than those of {first} ({model}); "
                "extract both with one --model"
            )
    # Files with no record are mostly from before CAM++, by the included model, whose embeddings have the same size.
    if model.name == CAMPPLUS and not assume_same and (unknown := [each for each in records if not records[each]]):
        raise CrossdiarError(
            f"{unknown[0]}: has no record of its model, or has changed since, and the embeddings of {first} are "
            "CAM++'s. Extract both with one --model, or add --assume-same-model if you know that they were"
        )
    return model


def _parse(record: Path) -> tuple[ModelRecord | None, str]:
    try:
        values = json.loads(record.read_bytes())
        name, checksum, threshold = ModelRecord(**values["model"])
        model = ModelRecord(str(name), str(checksum), None if threshold is None else float(threshold))
        return model, values["embeddings"]
    except FileNotFoundError, ValueError, TypeError, KeyError:
        return None, ""


def _sha256(embeddings: Mapping[str, np.ndarray]) -> str:
    sha256 = hashlib.sha256()
    for name, vector in embeddings.items():
        sha256.update(os.fsencode(name) + np.asarray(vector, "<f4").tobytes())
    return sha256.hexdigest()
