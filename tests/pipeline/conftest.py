import pytest

from crossdiar.pipeline.diarizer import Diarizer
from talks import talk


@pytest.fixture(scope="session")
def included():
    return Diarizer.load("included", "cpu")


@pytest.fixture(scope="session")
def conversation():
    return talk
