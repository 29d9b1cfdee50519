"""How well enrolled people are named, and how well --same-speakers links, on simulated talks.

Run it as `benchmarks/run.sh names CORPUS`, where CORPUS is laid out as docs/results.md describes.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.accuracy import COLLAR
from benchmarks.harness import ROOT
from benchmarks.people import KINDS, simulate_once
from crossdiar import Diarizer, Enrolment, same_speakers
from crossdiar.core.result import Diarization, seconds_within
from crossdiar.core.turns import Turn
from crossdiar.data.folder import DataFolder
from crossdiar.data.layouts import open_folder
from crossdiar.pipeline.stages import Segmented
from crossdiar.scoring.der import Errors, diarization_errors

HEADERS = ["Model", "Talks", "Enrolment", "Named rightly", "Named wrongly", "Strangers named"]
LINK_HEADERS = ["Model", "Talks", "DER, a mapping each", "DER, one mapping"]


def alone(turns: list[Turn]) -> dict[str, np.ndarray]:
    """Each speaker's stretches in which nobody else talks, (stretches, 2)."""
    edges = np.unique([turn[:2] for turn in turns])
    stretches, middles = np.column_stack([edges[:-1], edges[1:]]), (edges[:-1] + edges[1:]) / 2
    talking = {turn.speaker: np.zeros(len(middles), bool) for turn in turns}
    for start, end, speaker in turns:
        talking[speaker] |= (start < middles) & (middles < end)
    is_alone = np.sum([*talking.values()], axis=0) == 1
    return {speaker: stretches[own & is_alone] for speaker, own in talking.items()}


def naming(folder: DataFolder, results: Mapping[str, Diarization], enrolment: Enrolment) -> list[float]:
    """Percentages of the speech outside overlap. Speech that is missed counts as not named."""
    right = wrong = enrolled = named = strangers = 0.0
    for name, result in results.items():
        found = {speaker: own for speaker, own in result.spans().items() if speaker in result.enrolled}
        for speaker, stretches in alone(folder.turns[name]).items():
            seconds = {label: seconds_within(own, stretches).sum() for label, own in found.items()}
            if speaker in enrolment.files:
                right, enrolled = right + seconds.pop(speaker, 0), enrolled + np.diff(stretches).sum()
                wrong += sum(seconds.values())
            else:
                named, strangers = named + sum(seconds.values()), strangers + np.diff(stretches).sum()
    return [100 * right / enrolled, 100 * wrong / enrolled, 100 * named / strangers]


def linking(folder: DataFolder, results: Mapping[str, Diarization]) -> list[float]:
    """For one mapping, the recordings are scored as one, end to end."""
    linked, gap = same_speakers(results), max(folder.durations.values()) + 10

    def end_to_end(turns: Mapping[str, list[Turn]]) -> dict[str, list[Turn]]:
        shifts = {name: gap * number for number, name in enumerate(folder.audio)}
        return {
            "all": [Turn(start + by, end + by, who) for name, by in shifts.items() for start, end, who in turns[name]]
        }

    each = diarization_errors(folder.turns, linked, folder.labelled_regions(), COLLAR)
    one = diarization_errors(
        end_to_end(folder.turns), end_to_end({**linked}), {"all": [(0, gap * len(linked))]}, COLLAR
    )
    return [next(iter(sum(errors.values(), Errors()).rates().values())) for errors in (each, one)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh names", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--part", choices=["dev", "test"], default="dev")
    parser.add_argument("--models", nargs="+", default=["large", "included"])
    parser.add_argument("--out", type=Path, default=ROOT / "exp" / "people", help="default: exp/people")
    args = parser.parse_args()
    simulate_once(args.corpus, args.part, args.out)
    name_rows, link_rows = [], []
    for model in args.models:
        diarizer = Diarizer.load(model)
        enrolments = {how: Enrolment(args.out / f"enrolled-{how}-{args.part}") for how in ("clean", "telephone")}
        for kind in KINDS:
            folder = open_folder(args.out / f"{kind}-{args.part}")
            segmented = dict(diarizer.segment_folder(folder, sorted(folder.audio)))
            for how in ("clean", "telephone") if kind == "telephone" else ("clean",):
                results = _decided(diarizer, segmented, enrolments[how])
                name_rows.append([model, kind, how, *naming(folder, results, enrolments[how])])
            link_rows.append([model, kind, *linking(folder, _decided(diarizer, segmented, None))])
    for rows, headers in (name_rows, HEADERS), (link_rows, LINK_HEADERS):
        print(tabulate(rows, headers, "github", floatfmt=".1f"), end="\n\n")


def _decided(
    diarizer: Diarizer, segmented: Mapping[str, Segmented], people: Enrolment | None
) -> dict[str, Diarization]:
    return {name: diarizer.decide(own, name, speakers=people) for name, own in segmented.items()}


if __name__ == "__main__":
    main()
