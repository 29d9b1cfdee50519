"""From what a user calls a model, `large`, `included` or a path, to its parts."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crossdiar import pretrained
from crossdiar.compute import Array
from crossdiar.config.diarization import LinkingConfig
from crossdiar.models import hub, large
from crossdiar.models.schema import PipelineConfig
from crossdiar.models.storage import embedding_of, is_onnx, read_config, read_speaker_config, read_weights
from crossdiar.pretrained import INCLUDED, LARGE

if TYPE_CHECKING:
    from crossdiar.models.folder import SegmentationNetwork

ModelName = Path | str | None  # a string may be `large` or `included`; None is as much of `large` as can be had


class Model(NamedTuple):
    """A model whose segmenter is in memory, as training needs it."""

    network: SegmentationNetwork
    config: PipelineConfig
    embedding: Path | None
    folder: Path | None = None  # of its domains

    def weights(self) -> Mapping[str, Array]:
        return self.network.state_dict()

    def loaded(self) -> Model:
        return self


class StoredModel(NamedTuple):
    """A model whose segmenter is still on disk. Until it is `loaded`, it needs no torch."""

    config: PipelineConfig
    embedding: Path | None
    folder: Path | None  # None for the hub's segmentation-3.0
    base: Path | None = None  # a domain's folder has only its adapters, and this one has the rest

    def weights(self) -> Mapping[str, Array]:
        assert self.folder
        return read_weights(self.folder, self.base)

    def loaded(self) -> Model:
        from crossdiar.models.folder import load_large_segmenter, load_segmenter

        network = load_segmenter(self.folder, self.base)[0] if self.folder else load_large_segmenter()
        return Model(network, self.config, self.embedding, self.folder)


def find_model(name: ModelName, embedding: ModelName = None) -> StoredModel:
    """`embedding` stands in for the model's own, and brings the clustering distance that suits it."""
    if name in (None, LARGE):
        found = hub.fetch([hub.SEGMENTATION, *([] if embedding else [hub.CAMPPLUS])], required=name == LARGE)
        model = StoredModel(large.PIPELINE, None, None) if hub.SEGMENTATION in found else find_model(INCLUDED)
        embedding = embedding or found.get(hub.CAMPPLUS, pretrained.EMBEDDING)
    else:
        model = model_in(pretrained.DIARIZATION if name == INCLUDED else Path(name or ""))
    return with_embedding(model, find_speaker_model(embedding)) if embedding else model


def model_in(folder: Path, base: Path | None = None) -> StoredModel:
    config = read_config(folder)
    return StoredModel(config, embedding_of(folder, config), folder, base)


def open_model(name: ModelName, embedding: ModelName = None) -> Model:
    return find_model(name, embedding).loaded()


def open_folder(folder: Path, base: Path | None = None) -> Model:
    return model_in(folder, base).loaded()


def with_embedding[AnyModel: (Model, StoredModel)](model: AnyModel, embedding: Path) -> AnyModel:
    distance = LinkingConfig().distance if is_onnx(embedding) else read_speaker_config(embedding).distance
    linking = model.config.linking or LinkingConfig()
    if linking.method != "agglomerative":  # whose distance is on another scale
        linking = linking.model_copy(update={"distance": distance})
    return model._replace(config=model.config.model_copy(update={"linking": linking}), embedding=embedding)


def find_speaker_model(name: ModelName) -> Path:
    """A speaker model's folder, an ONNX file, or the file of CAM++."""
    if name in (None, LARGE):
        return hub.fetch([hub.CAMPPLUS], required=name == LARGE).get(hub.CAMPPLUS, pretrained.EMBEDDING)
    return pretrained.EMBEDDING if name == INCLUDED else Path(name or "")
