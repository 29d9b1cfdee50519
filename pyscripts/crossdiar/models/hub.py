"""The files of the large model: where they come from, how they are pinned, and where they are kept."""

import hashlib
import logging
import os
from contextvars import Context
from pathlib import Path
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import atomic_path
from crossdiar.core.overwriting import check_folder
from crossdiar.models.downloading import Download, Patience, run_downloads

# Where the included model can stand in, a network that hangs must not hold the first result up for long.
BRIEF, PATIENT = Patience(before_first_byte=4, between_bytes=30), Patience(before_first_byte=60, between_bytes=120)

log = logging.getLogger(__name__)


class HubFile(NamedTuple):
    model: str
    name: str  # its maker's
    size: int
    sha256: str
    mirror_variables: tuple[str, ...]  # those that the hub's own client reads, in its order
    hub: str
    location: str

    @property
    def url(self) -> str:
        mirrors = (os.environ.get(variable, "").strip() for variable in self.mirror_variables)
        hub = next(filter(None, mirrors), self.hub).rstrip("/")
        return f"{hub if '://' in hub else f'https://{hub}'}/{self.location}"

    @property
    def path(self) -> Path:
        return models_folder() / self.name

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


SEGMENTATION = HubFile(
    "segmentation-3.0",
    "model.onnx",
    5_986_908,
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    ("HF_ENDPOINT",),
    "https://huggingface.co",
    "onnx-community/pyannote-segmentation-3.0/resolve/733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx",
)
CAMPPLUS = HubFile(
    "CAM++",
    "campplus_cn_en_common.pt",
    28_044_640,
    "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199",
    ("MODELSCOPE_ENDPOINT", "MODELSCOPE_DOMAIN"),
    "https://www.modelscope.cn",
    "api/v1/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/repo"
    "?Revision=v1.0.0&FilePath=campplus_cn_en_common.pt",
)


def models_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("CROSSDIAR_MODELS") or platformdirs.user_cache_path("crossdiar")).expanduser()


def read_checked(file: HubFile, path: Path) -> bytes:
    """The very bytes whose hash was checked, so that nothing can change between the check and the use."""
    if path.stat().st_size == file.size and file.matches(content := path.read_bytes()):
        return content
    raise CrossdiarError(f"{path}: is not the pinned file of {file.model}, as its SHA-256 differs; move it away")


def fetch(files: list[HubFile], required: bool) -> dict[HubFile, Path]:
    """Those of the files that can be had. Unless they are `required`, one line on standard error names the others."""
    faults = _download([file for file in files if not os.path.lexists(file.path)], PATIENT if required else BRIEF)
    for file in files:
        try:
            if file not in faults:
                read_checked(file, file.path)
        except (CrossdiarError, OSError) as error:
            faults[file] = _plain(error)
    if missing := [file for file in files if file in faults]:
        models, names = (" and ".join(each) for each in zip(*((own.model, own.name) for own in missing), strict=True))
        causes = "; ".join(dict.fromkeys(faults[file] for file in missing))
        by_hand = f"put {names} in {models_folder()}, or in a folder that CROSSDIAR_MODELS names"
        if required:
            raise CrossdiarError(f"{models} cannot be had ({causes}). Try again, or {by_hand}")
        log.warning(
            "using the included model in place of %s (%s). Run `crossdiar download`, or %s", models, causes, by_hand
        )
    return {file: file.path for file in files if file not in faults}


def _download(files: list[HubFile], patience: Patience) -> dict[HubFile, str]:
    """Why each of those that failed did."""
    if not files:
        return {}
    if os.environ.get("HF_HUB_OFFLINE", "").strip().lower() in ("1", "on", "true", "yes"):
        return dict.fromkeys(files, "HF_HUB_OFFLINE is set")
    try:
        check_folder(models_folder())
    except (CrossdiarError, OSError) as error:
        return dict.fromkeys(files, _plain(error))
    downloads, faults = {file: Download(file.url, file.size, patience) for file in files}, {}
    run_downloads(list(downloads.values()), " and ".join(file.model for file in files))
    for file, download in downloads.items():
        try:
            Context().run(_keep, file, download)  # apart from what the command writes, and from its rule for that
        except (CrossdiarError, OSError) as error:
            faults[file] = _plain(error)
    return faults


def _keep(file: HubFile, download: Download) -> None:
    if os.path.lexists(file.path):  # another process was quicker
        return
    if fault := download.fault:
        raise CrossdiarError(f"{download.host} {fault}")
    if not file.matches(content := download.content.getvalue()):
        raise CrossdiarError(f"{download.host} sent another file than the pinned one, or a part of it")
    with atomic_path(file.path, durable=True) as scratch:
        scratch.write_bytes(content)


def _plain(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
