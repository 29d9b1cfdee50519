from types import SimpleNamespace

import pytest

from crossdiar.models import hub
from support import LARGE_MODELS, need


@pytest.fixture
def large(monkeypatch):
    """Lets the test see the large model's files."""
    monkeypatch.setenv("CROSSDIAR_MODELS", LARGE_MODELS)
    for file in hub.SEGMENTATION, hub.CAMPPLUS:
        need(file.path.exists(), f"{file.model} is not in {LARGE_MODELS}: run `crossdiar download`")


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Banks, mixture plans, target calls and a config, made once. Tests do not change them."""
    from crossdiar.config import load_config
    from crossdiar.simulation.bank import Bank
    from crossdiar.simulation.generated import write_generated
    from crossdiar.simulation.packing import pack_sounds, pack_speech
    from crossdiar.simulation.planning import plan_mixtures
    from toys import RATE, TINY_YAML, write_calls, write_speakers

    path = tmp_path_factory.mktemp("toy")
    (path / "tiny.yaml").write_text(TINY_YAML)
    pack_speech(write_speakers(path / "speakers"), path / "speech", RATE)
    for kind, bank in ("noises", "noise"), ("rooms", "rirs"):
        write_generated(kind, path / kind, 3, RATE)
        pack_sounds(path / kind, path / bank, RATE, as_responses=kind == "rooms")
    banks = {name: Bank(path / name) for name in ("speech", "noise", "rirs")}

    def config(*settings):
        return load_config(["small", path / "tiny.yaml"], settings)

    plan_mixtures(path / "plans", "train", 24, config().simulation, banks)
    calls = write_calls(path / "calls")
    return SimpleNamespace(
        path=path, banks=banks, config=config, yaml=path / "tiny.yaml", plans=path / "plans", calls=calls
    )
