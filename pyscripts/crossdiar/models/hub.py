"""The files of the large model: where they come from, how they are pinned, and where they are kept."""

import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

from crossdiar.core.errors import CrossdiarError

log = logging.getLogger(__name__)


class HubFile(NamedTuple):
    model: str
    name: str  # its maker's
    sha256: str
    hub_variable: str  # the environment variable that names a mirror
    hub: str
    location: str

    @property
    def url(self) -> str:
        return f"{(os.environ.get(self.hub_variable) or self.hub).rstrip('/')}/{self.location}"

    @property
    def path(self) -> Path:
        return models_folder() / self.name


SEGMENTATION = HubFile(
    "segmentation-3.0",
    "model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
    "HF_ENDPOINT",
    "https://huggingface.co",
    "onnx-community/pyannote-segmentation-3.0/resolve/733a93b6473d019a773298e08cefa686894b1854/onnx/model.onnx",
)
CAMPPLUS = HubFile(
    "CAM++",
    "campplus_cn_en_common.pt",
    "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199",
    "MODELSCOPE_ENDPOINT",
    "https://www.modelscope.cn",
    "api/v1/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/repo"
    "?Revision=v1.0.0&FilePath=campplus_cn_en_common.pt",
)


def models_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("CROSSDIAR_MODELS") or platformdirs.user_cache_path("crossdiar")).expanduser()


def read_checked(file: HubFile, path: Path) -> bytes:
    """The very bytes whose hash was checked, so that nothing can change between the check and the use."""
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise CrossdiarError(f"{path}: is not the pinned file of {file.model}, as its SHA-256 differs")
    return content


def fetch(files: list[HubFile], required: bool) -> dict[HubFile, Path]:
    """Those of the files that can be had. Unless they are `required`, one line on standard error names the others."""
    found, faults = {}, []
    for file in files:
        try:
            if not file.path.exists():
                _download(file)
            read_checked(file, file.path)
            found[file] = file.path
        except (CrossdiarError, OSError, ValueError) as error:
            faults.append(f"{file.model} cannot be had ({error})")
    if faults:
        message = f"{'; '.join(faults)}. Run `crossdiar download`, or put its file in {models_folder()}"
        if required:
            raise CrossdiarError(message)
        log.warning("using the included model in its place: %s", message)
    return found


def _download(file: HubFile) -> None:
    if os.environ.get("HF_HUB_OFFLINE"):
        raise CrossdiarError("HF_HUB_OFFLINE is set")
    import pooch

    pooch.retrieve(file.url, file.sha256, file.name, file.path.parent, progressbar=True)
