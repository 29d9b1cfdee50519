import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

from crossdiar.cli.main import main
from crossdiar.config import load_config
from crossdiar.config.verification import AdapterConfig
from crossdiar.data.fbank import Fbank
from crossdiar.data.utterances import Utterance
from crossdiar.models.adapters import FrameAdapter
from crossdiar.models.speaker import CosineHead
from crossdiar.models.speaker_folder import load_speaker_model
from crossdiar.simulation.bank import Bank
from crossdiar.speakers.embedder import Embedder
from crossdiar.training.crops import CropBatches, speaker_numbers
from crossdiar.training.processes import Processes
from crossdiar.training.speaker_cache import Cache, CachedBatches
from crossdiar.training.speaker_objective import SpeakerObjective
from crossdiar.training.speaker_whitening import with_whitening
from support import SEED

SMALL = ["--set", "verification.cache={crops: 32, centre_seconds: 1}", "--set", "verification.adapters.block=frame"]


def weights(path):
    return safetensors.torch.load_file(path / "model.safetensors")


@pytest.fixture
def train(voices, tmp_path):
    def train_part(part, out, *words, start=voices.classifier, status=0):
        cached = ["--model", start, "--cache", tmp_path / "cache", *SMALL]
        assert voices.train(part, tmp_path / out, *cached, *words) == status
        return tmp_path / out

    return train_part


def test_every_system_trains_on_one_cache_and_has_its_transform(voices, train, tmp_path):
    adapters = weights(train("adapters", "adapters"))
    made = {file: file.stat().st_mtime_ns for file in (tmp_path / "cache").iterdir()}
    transform, control = weights(train("transform", "transform")), weights(train("control", "control"))
    torch.testing.assert_close(weights(train("adapters", "again")), adapters, atol=0, rtol=0)
    assert len(made) == 2 and made == {file: file.stat().st_mtime_ns for file in (tmp_path / "cache").iterdir()}

    added = transform.keys() - weights(voices.classifier).keys()
    assert added == {"network.whitenings.0.weight", "network.whitenings.0.bias"}
    assert all(torch.equal(adapters[name], tensor) for name, tensor in transform.items())
    assert all(tensor.any() for name, tensor in adapters.items() if ".up." in name or name.endswith(".mean"))
    changed = {name for name, tensor in transform.items() if not torch.equal(control[name], tensor)}
    assert "network.project.weight" in changed and not changed & added
    assert not any("running_" in name or name.startswith("classifier") for name in changed)


def test_other_settings_get_a_cache_of_their_own(train, tmp_path):
    train("transform", "first")
    train("transform", "second", "--set", "verification.adapter_training.chunk_seconds=0.6")
    assert {np.load(file)["front"].shape[:2] for file in tmp_path.glob("cache/*.crops.npy")} == {(32, 50), (32, 60)}


@pytest.mark.parametrize("shared", [False, True])
def test_only_a_shared_code_ignores_the_domain(voices, train, shared):
    model = train("adapters", "model", "--set", f"verification.adapters.shared_code={shared}")
    embed, audio = Embedder.load(model, assume_speech=True), voices.data / "s0/s0-0.wav"
    assert np.array_equal(embed(audio, domain="bright"), embed(audio, domain="dull")) == shared


def test_what_a_cache_cannot_do_is_refused(voices, train, tmp_path, capsys):
    shutil.copytree(voices.data / "s0", tmp_path / "one/s0")
    assert main(["pack", "speech", str(tmp_path / "one"), str(tmp_path / "one.bank")]) == 0
    train("transform", "first")
    next(tmp_path.glob("cache/*.crops.npy")).write_bytes(b"")
    for part, words, cause in [
        ("adapters", [], "are damaged"),
        ("adapters", ["--clean", tmp_path / "one.bank"], "fewer than two speakers in common"),
        ("adapters", ["--set", "verification.cache.crops=7"], "less than a batch of 8"),
        ("classifier", [], "--cache is for these parts"),
    ]:
        train(part, "out", *words, status=1)
        assert cause in capsys.readouterr().err


def test_a_pass_has_each_crop_once_however_many_processes_share_it():
    rows = np.zeros(12, [("session", int), ("speaker", int), ("guesses", "f4", 2), ("front", "f2", 1)])
    rows["session"] = rows["speaker"] = np.arange(12)
    rows["guesses"], domains = 0.5, np.array([1, *[-1] * 11])
    settings = load_config([], ["verification.adapter_training.batch_size=4"]).verification.adapter_training
    shares = [CachedBatches(Cache(rows, None), domains, settings, Processes("cpu", rank, 2)) for rank in (0, 1)]
    parts = [share[step][0] for step in range(6) for share in shares]
    speakers, labels = torch.cat([part.labels for part in parts]), torch.cat([part.domains for part in parts])
    assert sorted(speakers[:12]) == sorted(speakers[12:]) == list(range(12))
    assert not torch.equal(speakers[:12], speakers[12:])
    assert labels.tolist() == [[0.5, 0.5] if speaker else [0, 1] for speaker in speakers]


def test_a_frame_adapter_acts_alike_at_any_scale_and_starts_as_the_identity():
    torch.manual_seed(SEED)
    adapter, features, labels = FrameAdapter(12, 2, AdapterConfig()), torch.randn(2, 30, 3, 4), torch.arange(2)
    adapter.measure(features)
    assert torch.equal(adapter(features, labels), features)
    for parameter in adapter.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    changed = adapter(features, labels)
    adapter.measure(10 * features + 5)
    torch.testing.assert_close(adapter(10 * features + 5, labels), 10 * changed + 5, atol=1e-3, rtol=1e-4)
    assert not torch.allclose(changed, features)


def test_full_whitening_makes_a_speaker_vary_alike_in_all_directions(voices):
    rng = np.random.default_rng(SEED)
    deviations, centre = rng.normal(size=(500, 8)) * np.arange(1, 9), rng.normal(size=8)
    whitening = with_whitening(load_speaker_model(voices.backbone), centre, deviations, 1).network.whitenings[0]
    mapped = whitening(torch.from_numpy(centre + deviations).float()).numpy()
    covariance = mapped.T @ mapped
    np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(8), atol=1e-3)


def test_a_bank_at_a_lower_rate_gives_the_features_that_verify_would(voices):
    config, bank = load_config([], ["features.sample_rate=16000"]), Bank(voices.bank)
    settings, speakers = config.verification.adapter_training, speaker_numbers(bank)
    crops = CropBatches({"speech": bank}, speakers, speakers, Fbank(config.features), settings)
    objective = SpeakerObjective(
        load_speaker_model(voices.backbone).network, CosineHead(1, 1), config.features, settings
    )
    # Not s0, whose period is the frame shift, so that its spectrum depends on where a crop starts.
    session = [each.recording for each in bank.sessions].index("s1-0")
    (features,), _ = objective.features(crops.crops(np.random.default_rng(SEED), np.array([session])))
    samples = Utterance(voices.data / "s1/s1-0.wav").read(16000)
    expected = objective.fbank.of_recording(samples)[30:-30]
    assert len(features) == 300
    # The upper quartile passes over the crop's quiet edges. The band above 4 kHz must be as empty in both.
    spectra = [np.percentile(each, 75, axis=0) for each in (features.numpy(), expected)]
    spectra = [each - each.max() for each in spectra]
    np.testing.assert_allclose(*spectra, atol=1)


def test_campplus_keeps_its_front_when_it_is_fine_tuned_and_all_of_itself_under_adapters(
    voices, train, tmp_path, large
):
    tiny = ["--set", "verification.cache={crops: 8, centre_seconds: 0.5}"]
    tiny += ["--set", "verification.adapter_training.steps_per_epoch=1"]
    tiny += ["--set", "verification.classifier_training.steps_per_epoch=1"]
    start = tmp_path / "classifier"
    assert voices.train("classifier", start, "--model", "large", *tiny) == 0
    before = weights(start)
    adapters, control = (weights(train(part, part, *tiny, start=start)) for part in ("adapters", "control"))
    assert all(torch.equal(adapters[name], tensor) for name, tensor in before.items())
    changed = {name.split(".")[2] for name, tensor in before.items() if not torch.equal(control[name], tensor)}
    assert {"delay", "blocks"} <= changed and not changed & {"stem", "residuals", "neck"}
    assert np.load(next(tmp_path.glob("cache/*.crops.npy")))["front"].shape == (8, 50, 10, 32)
