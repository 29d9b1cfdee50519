"""From what a user calls a model, `large`, `included` or a path, to its parts."""

from pathlib import Path
from typing import NamedTuple

from crossdiar import pretrained
from crossdiar.config.diarization import LinkingConfig
from crossdiar.models import hub, large
from crossdiar.models.folder import PipelineConfig, SegmentationNetwork, embedding_of, load_segmenter
from crossdiar.models.pyannet import ADAPTATION, PyanNetConfig
from crossdiar.models.speaker_folder import clustering_distance
from crossdiar.pretrained import INCLUDED, LARGE

ModelName = Path | str | None  # a string may be `large` or `included`; None is as much of `large` as can be had


class Model(NamedTuple):
    network: SegmentationNetwork
    config: PipelineConfig
    embedding: Path | None
    folder: Path | None = None  # of its domains


def open_model(name: ModelName, embedding: ModelName = None) -> Model:
    """`embedding` stands in for the model's own, and brings the clustering distance that suits it."""
    if name in (None, LARGE):
        found = hub.fetch([hub.SEGMENTATION, *([] if embedding else [hub.CAMPPLUS])], required=name == LARGE)
        model = _large_segmenter(found[hub.SEGMENTATION]) if hub.SEGMENTATION in found else open_model(INCLUDED)
        embedding = embedding or found.get(hub.CAMPPLUS, pretrained.EMBEDDING)
    else:
        model = open_folder(pretrained.DIARIZATION if name == INCLUDED else Path(name or ""))
    return with_embedding(model, find_speaker_model(embedding)) if embedding else model


def open_folder(path: Path, base: Path | None = None) -> Model:
    """A domain's folder has only its adapters, and `base` has the rest."""
    network, config = load_segmenter(path, base)
    return Model(network, config, embedding_of(path, config), path)


def with_embedding(model: Model, embedding: Path) -> Model:
    linking = (model.config.linking or LinkingConfig()).model_copy(update={"distance": clustering_distance(embedding)})
    if linking.method == "agglomerative" and model.config.linking:  # its distance is on another scale
        linking = model.config.linking
    return model._replace(config=model.config.model_copy(update={"linking": linking}), embedding=embedding)


def find_speaker_model(name: ModelName) -> Path:
    """A speaker model's folder, an ONNX file, or the file of CAM++."""
    if name in (None, LARGE):
        return hub.fetch([hub.CAMPPLUS], required=name == LARGE).get(hub.CAMPPLUS, pretrained.EMBEDDING)
    return pretrained.EMBEDDING if name == INCLUDED else Path(name or "")


def _large_segmenter(path: Path) -> Model:
    config = PipelineConfig(
        features=large.FEATURES,
        model=PyanNetConfig(),
        decoding=large.DECODING,
        linking=large.LINKING,
        adaptation=ADAPTATION,
    )
    return Model(large.load_segmenter(path), config, None)
