import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from crossdiar.cli.main import main
from crossdiar.data.audio import write_audio
from support import SEED
from toys import RATE, SPEAKER_YAML, hum


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """Six hums, each in two sessions on a bright and a dull microphone, and each part of a model trained on them."""
    path, rng = tmp_path_factory.mktemp("voices"), np.random.default_rng(SEED)
    domains = []
    for speaker in range(6):
        for session, domain in enumerate(["bright", "dull"] * 2):
            # Breath shows the microphone between the harmonics. A pure high hum has so few that it passes for dull.
            voice = hum((100 + 45 * speaker) * rng.uniform(0.99, 1.01), 2) + rng.normal(0, 0.02, 2 * RATE)
            samples = np.pad(voice, RATE // 4)
            samples = np.convolve(samples, np.hanning(9) / 4 if domain == "dull" else [1], "same")
            name = f"s{speaker}-{session}"
            write_audio(
                path / "data" / f"s{speaker}" / f"{name}.wav", samples + rng.normal(0, 1e-3, len(samples)), RATE
            )
            domains += [f"{name} {domain}\n"] * (speaker < 4)
    (path / "data/utt2domain").write_text("".join(domains))
    (path / "tiny.yaml").write_text(SPEAKER_YAML)

    def train(part, out, *words):
        config = ["--config", "tdnn", "--config", path / "tiny.yaml", "--domains", path / "data"]
        return main([str(word) for word in ["train", part, "--speech", path / "bank", "--out", out, *config, *words]])

    assert main(["pack", "speech", str(path / "data"), str(path / "bank")]) == 0
    assert train("backbone", path / "backbone") == 0
    assert train("classifier", path / "classifier", "--model", path / "backbone") == 0
    assert train("adapters", path / "adapters", "--model", path / "classifier") == 0
    return SimpleNamespace(path=path, train=train, **{name.name: name for name in path.iterdir() if name.is_dir()})


@pytest.fixture
def own_data(voices, tmp_path):
    return shutil.copytree(voices.data, tmp_path / "my data")


@pytest.fixture
def command(capsys):
    def run(*words, status=0):
        assert main([str(word) for word in words]) == status
        return capsys.readouterr()

    return run
