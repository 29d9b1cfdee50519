"""A folder of mixture plans: all that is needed to render any stretch of any mixture, and no audio.

plan.yaml names the banks, mixtures.npy has a row a mixture, turns.bin a row a turn, and `speakers` the ids.
"""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from crossdiar.config import Section, SimulationConfig, read_yaml, validate, write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none, atomic_path, read_text, remove, write_lines
from crossdiar.core.turns import Turn
from crossdiar.simulation.bank import Bank

CONFIG_FILE = "plan.yaml"
NONE = -1  # in place of a clip's index
TURN = np.dtype([("offset", "<i8"), ("length", "<i4"), ("start", "<i4"), ("track", "u1")])


def mixture_dtype(tracks: int, varied: bool = False) -> np.dtype:
    where = [("first_turn", "i8"), ("turns", "i4"), ("length", "i4")]
    speakers = [("speaker", "i4", (tracks,)), ("gain", "f4", (tracks,)), ("room", "i4", (tracks,))]
    noise = [("noise", "i4"), ("noise_start", "i4"), ("noise_gain", "f4")]
    # A second noise, which lasts for a part of the mixture or for all of it.
    sound = [("sound", "i4"), ("sound_start", "i4"), ("sound_gain", "f4"), ("sound_span", "i4", (2,))]
    variety = [*sound, ("channel", "i2")] if varied else []
    return np.dtype([*where, *speakers, *noise, ("device", "i4"), *variety])


class BankReference(Section):
    path: str  # from the plan's folder
    samples: int


class PlanConfig(Section):
    format: Literal[1] = 1
    prefix: str
    simulation: SimulationConfig
    banks: dict[str, BankReference]


def is_plan(path: Path) -> bool:
    return (path / CONFIG_FILE).is_file()


@all_or_none()
def write_plans(
    path: Path,
    prefix: str,
    config: SimulationConfig,
    banks: Mapping[str, Bank],
    speakers: list[str],
    mixtures: np.ndarray,
    turns: Iterable[np.ndarray],
) -> None:
    """`turns` yields each mixture's turns, and fills in its row of `mixtures` as it goes."""
    remove(path / CONFIG_FILE)  # it is the last to come, so a folder that has it is whole
    with atomic_path(path / "turns.bin") as scratch, scratch.open("wb") as file:
        file.writelines(rows.tobytes() for rows in turns)
    mixtures = mixtures[mixtures["turns"] > 0]
    counts = mixtures["turns"]
    mixtures["first_turn"] = counts.cumsum() - counts
    with atomic_path(path / "mixtures.npy") as scratch:
        np.save(scratch, mixtures)
    write_lines(path / "speakers", speakers)
    references = {
        kind: BankReference(path=os.path.relpath(bank.path.resolve(), path.resolve()), samples=bank.samples)
        for kind, bank in banks.items()
    }
    write_yaml(path / CONFIG_FILE, PlanConfig(prefix=prefix, simulation=config, banks=references))


class Plans:
    def __init__(self, path: Path) -> None:
        if not is_plan(path):
            raise CrossdiarError(f"{path}: holds no mixture plans; make them with `crossdiar simulate`")
        self.path = path
        self.config = validate(PlanConfig, read_yaml(path / CONFIG_FILE), path / CONFIG_FILE)
        self.mixtures: np.ndarray = np.load(path / "mixtures.npy")
        self.banks = {kind: Bank(path / reference.path) for kind, reference in self.config.banks.items()}
        for kind, bank in self.banks.items():
            if bank.samples != self.config.banks[kind].samples:
                raise CrossdiarError(f"{bank.path}: has changed since {path} was planned; simulate again")
        self.sample_rate = self.banks["speech"].sample_rate

    def __len__(self) -> int:
        return len(self.mixtures)

    def name(self, index: int) -> str:
        return f"{self.config.prefix}-{index + 1:0{len(str(len(self)))}d}"

    def placements(self, index: int) -> np.ndarray:
        """A mixture's rows of TURN: where each turn lies in the bank and in the mixture, in samples."""
        first, count = self.mixtures[["first_turn", "turns"]][index].item()
        return np.fromfile(self.path / "turns.bin", TURN, count, offset=first * TURN.itemsize)

    def turns(self, index: int) -> list[Turn]:
        speakers = [self._speakers[speaker] for speaker in self.mixtures["speaker"][index]]
        return sorted(
            Turn(start / self.sample_rate, (start + length) / self.sample_rate, speakers[track])
            for _, length, start, track in self.placements(index).tolist()
        )

    @cached_property
    def _speakers(self) -> list[str]:
        return read_text(self.path / "speakers").splitlines()
