import pytest

from data.samples import crossdiar
from support import ENV


@pytest.fixture(autouse=True)
def as_after_path_sh(monkeypatch):
    """wav.scp commands may call crossdiar itself."""
    for name in ("PATH", "PYTHONPATH"):
        monkeypatch.setenv(name, ENV[name])


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail, and return its message."""

    def run(*words):
        assert crossdiar(*words) == 1
        return capsys.readouterr().err

    return run
