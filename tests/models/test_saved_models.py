"""A saved model holds every setting, and the models of release 378c693 open and do as well as they did.

released/ has the configs that the release wrote, and those of its weights that the included model lacks.
"""

import shutil
from pathlib import Path

import pytest
import safetensors.torch
from scipy.signal import butter, lfilter

from crossdiar import Diarizer, pretrained
from crossdiar.config import Section, read_yaml
from crossdiar.data.audio import Samples
from crossdiar.models.choice import open_folder
from crossdiar.models.folder import PipelineConfig, save_with_domains
from crossdiar.models.speaker_folder import SpeakerConfig
from crossdiar.scoring.der import diarization_errors
from onnx_toys import write_onnx_embedding
from talks import talk
from toys import RATE

MARGIN = 1  # of DER, in points: a frame here and there


def released(name, path):
    model = shutil.copytree(Path(__file__).with_name("released") / name, path / name)
    for folder in (config.parent for config in model.rglob("config.yaml")):
        if folder.name != "dull":  # a domain has only its adapters
            base = pretrained.EMBEDDING if folder.name == "embedding" else pretrained.DIARIZATION
            files = [file for each in (base, folder) if (file := each / "model.safetensors").exists()]
            weights = {name: own.clone() for file in files for name, own in safetensors.torch.load_file(file).items()}
            safetensors.torch.save_file(weights, folder / "model.safetensors")
    if name == "onnx":
        write_onnx_embedding(model / "embedding.onnx", centred=True)
    return model


@pytest.mark.parametrize(
    ("name", "is_dull", "embedding", "released_ders"),
    [
        ("whitened", False, "TDNN", {"ABAB": 0, "ABCABC": 0}),
        ("whitened", True, "TDNN", {"ABAB": 0, "ABCABC": 0}),
        ("domains", False, "TDNN", {"ABAB": 0, "ABCABC": 0}),
        ("domains", True, "TDNN", {"ABAB": 0, "ABCABC": 33.47}),
        ("onnx", False, "embedding.onnx", {"ABAB": 3.02, "ABCABC": 41.02}),
        ("none", False, None, {"ABAB": 0, "ABCABC": 35.40}),
    ],
)
def test_a_released_model_does_as_well_as_it_did(tmp_path, name, is_dull, embedding, released_ders):
    """The first two were adapted to talks through the dull channel."""
    diarizer = Diarizer.load(released(name, tmp_path))
    for speakers, bar in released_ders.items():
        samples, turns = talk(speakers).samples, talk(speakers).turns
        samples = lfilter(*butter(4, [400, 2000], "band", fs=RATE), samples).astype("f4") if is_dull else samples
        segmented = diarizer.segment(Samples(samples[:, None], RATE))
        result = diarizer.decide(segmented, speakers)
        assert segmented.domain == ("dull" if name == "domains" and is_dull else None)
        assert result.model["embedding"] == embedding
        assert diarization_errors({"a": turns}, {"a": result}, collar=0.25)["a"].der <= bar + MARGIN, speakers


def unwritten(section, values, prefix=""):
    for name, value in section:
        if name not in values:
            yield prefix + name
        elif isinstance(value, Section):
            yield from unwritten(value, values[name], f"{prefix}{name}.")


def unwritten_in(model):
    configs = {file.parent: read_yaml(file) for file in model.rglob("config.yaml")}
    return {
        folder.relative_to(model): list(unwritten((SpeakerConfig if "kind" in own else PipelineConfig)(**own), own))
        for folder, own in configs.items()
    }


def test_a_saved_model_holds_every_setting_of_itself_its_domains_and_their_embeddings(tmp_path):
    save_with_domains(tmp_path / "new", *open_folder(old := released("domains", tmp_path)))
    before, after = unwritten_in(old), unwritten_in(tmp_path / "new")
    assert len(before) == 4 and all(before.values())
    assert after == {folder: [] for folder in before}
