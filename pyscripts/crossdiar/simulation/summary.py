"""What was asked of a simulation, beside what it achieved."""

import numpy as np
from tabulate import tabulate

from crossdiar.simulation.arrangement import mean_silence
from crossdiar.simulation.plans import NONE, Plans
from crossdiar.simulation.turn_taking import TurnTaking, measure_turn_taking

MIXTURES_MEASURED = 1000
_OVERLAP, _SILENCE = "overlap, % of speech", "silence, % of time"


def turn_taking_of(plans: Plans) -> TurnTaking:
    return measure_turn_taking(plans.turns(index) for index in range(min(len(plans), MIXTURES_MEASURED)))


def hours_of(plans: Plans) -> float:
    return plans.mixtures["length"].sum(dtype=np.int64) / plans.sample_rate / 3600


def summarize(plans: Plans, asked: TurnTaking | None) -> str:
    achieved, hours = turn_taking_of(plans), hours_of(plans)
    if asked and plans.config.simulation.method != "sm":
        wanted = _figures(asked)
        note = "Turn lengths come from the source speech; where they differ, so do overlap and silence."
    else:
        overlap, silence = _expected_of_sm(plans, achieved.turn_seconds)
        wanted = {_OVERLAP: overlap, _SILENCE: silence}
        note = "Asked is what the mean silence gives while all talk; a speaker who finishes early lowers the overlap."
    rows = [(name, wanted[name], figure) for name, figure in _figures(achieved).items() if name in wanted]
    title = f"{plans.config.prefix}: {len(plans)} {plans.config.simulation.method.upper()} mixtures, {hours:.1f} h"
    return "\n".join([title, tabulate(rows, ["", "asked", "achieved"], floatfmt=".2f"), note])


def _figures(measured: TurnTaking) -> dict[str, float | None]:
    def mean(gaps: np.ndarray) -> float | None:
        return float(gaps.mean()) if len(gaps) else None

    return {
        _OVERLAP: 100 * measured.overlap_share,
        _SILENCE: 100 * measured.silence_share,
        "changes that are pauses, %": 100 * measured.pause_share,
        "pause within a speaker, s": mean(measured.own_pauses),
        "pause at a change, s": mean(measured.change_pauses),
        "overlap at a change, s": mean(measured.overlaps),
        "turn, s": measured.turn_seconds,
    }


def _expected_of_sm(plans: Plans, turn_seconds: float) -> tuple[float, float]:
    """Overlap and silence in percent, for speakers who talk independently of each other."""
    speakers = (plans.mixtures["speaker"][:MIXTURES_MEASURED] != NONE).sum(axis=1)
    cycle = turn_seconds + np.array([mean_silence(plans.config.simulation, count) for count in speakers.tolist()])
    talking = turn_seconds / cycle
    nobody = np.average((1 - talking) ** speakers, weights=cycle)
    one = np.average(speakers * talking * (1 - talking) ** (speakers - 1), weights=cycle)
    return 100 * (1 - nobody - one) / (1 - nobody), 100 * nobody
