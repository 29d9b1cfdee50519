import pytest

from adapting import CALLS
from crossdiar.adaptation import matching, remix
from crossdiar.data.audio import write_audio
from talks import talk
from toys import RATE


@pytest.fixture(autouse=True)
def few_mixtures(monkeypatch):
    monkeypatch.setattr(matching, "MIXTURES", 10)
    monkeypatch.setattr(remix, "MOST_COPIES", 1)


@pytest.fixture
def calls(tmp_path):
    for name, speakers in CALLS.items():
        write_audio(tmp_path / "my calls" / f"{name}.wav", talk(speakers).samples, RATE)
    return tmp_path / "my calls"
