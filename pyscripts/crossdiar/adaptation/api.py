"""`from crossdiar import adapt`."""

import os
from pathlib import Path
from typing import Any

from crossdiar.adaptation import run
from crossdiar.adaptation.report import Report
from crossdiar.adaptation.request import Request

PathLike = str | os.PathLike[str]


def adapt(
    target: PathLike,
    out: PathLike,
    *,
    source: PathLike | None = None,
    dev: PathLike | None = None,
    teacher: PathLike | None = None,
    **options: Any,
) -> Report:
    """Adapt a model to the recordings in `target`, and leave the most accurate result in the folder `out`.

    The `options` are the other fields of `Request`, such as `model="included"` or `settings=["adaptation.epochs=10"]`.
    """
    paths: dict[str, Any] = {
        name: Path(path) for name, path in (("source", source), ("dev", dev), ("teacher", teacher)) if path
    }
    return run.adapt(Request(Path(target), Path(out), **paths | options))
