import random

import pytest

from crossdiar.cli.main import main
from crossdiar.core.turns import Turn


@pytest.fixture
def crossdiar(capsys, caplog):
    """Run a command in this process, and return its exit status, its results and its notes."""

    def run(*words):
        caplog.clear()
        status = main([str(word) for word in words])
        printed = capsys.readouterr()
        return status, printed.out, caplog.text + printed.err

    return run


@pytest.fixture(params=range(4))
def random_set(request):
    """A reference, a system and a UEM. Speakers overlap and touch themselves, and turns cross the regions' edges."""
    rng = random.Random(request.param)
    digits = 2 + request.param % 2

    def turns(prefix, count):
        made = []
        for speaker in range(rng.randint(1, 5)):
            end = rng.uniform(0, 10)
            for _ in range(count):
                start = round(max(0, end + rng.choice([0, -0.4, rng.uniform(0, 12), rng.uniform(0, 12)])), digits)
                end = round(start + rng.uniform(0.05, 5), digits)
                made.append(Turn(start, end, f"{prefix}{speaker}"))
        return made

    names = [f"talk{index}" for index in range(6)]
    uem = {name: [(rng.randint(0, 300) / 100, 21.37), (rng.randint(2200, 2600) / 100, 55.0)] for name in names}
    return {name: turns("ref", 12) for name in names}, {name: turns("sys", 10) for name in names[1:]}, uem
