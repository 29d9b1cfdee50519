"""The share of a recogniser's words that go to the right speaker, on labelled data folders.

Run it as `benchmarks/run.sh words FOLDER... --transcripts DIR`. Recordings that have no transcript are left out.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from tabulate import tabulate

from crossdiar import Diarizer
from crossdiar.core.activity import bridge
from crossdiar.core.result import seconds_within
from crossdiar.core.turns import Turn
from crossdiar.data.labels import speakers_in
from crossdiar.data.layouts import open_folder
from crossdiar.pipeline.result import Result


def count_words(reference: list[Turn], result: Result) -> np.ndarray:
    """All the words, those that touch one true speaker's turns and nobody else's, and how many of those are right.

    Speakers are mapped one to one by their time together, as for DER.
    """
    truth = [
        bridge(np.array([each[:2] for each in reference if each.speaker == who]), 0) for who in speakers_in(reference)
    ]
    together = [[seconds_within(own, spans).sum() for spans in result.spans().values()] for own in truth]
    mapping = {result.speakers[found]: true for true, found in zip(*linear_sum_assignment(together, True), strict=True)}
    words = np.array(
        [(*word[:2], mapping.get(cue.speaker or "", -1)) for cue in result.cues or [] for word in cue.words]
    )
    talking = np.stack([seconds_within(own, words[:, :2] + [-0.001, 0.001]) > 0 for own in truth], axis=1)
    is_scored = talking.sum(1) == 1
    return np.array([len(words), is_scored.sum(), (is_scored & (talking.argmax(1) == words[:, 2])).sum()])


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh words", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--transcripts", type=Path, required=True, metavar="DIR", help="has ID.json with word times")
    parser.add_argument("--models", nargs="+", default=["large", "included"])
    args = parser.parse_args()
    rows = []
    for model in args.models:
        diarize = Diarizer.load(model)
        for folder in map(open_folder, args.folders):
            files = {name: file for name in folder.turns if (file := args.transcripts / f"{name}.json").exists()}
            words, scored, right = sum(
                (
                    count_words(folder.turns[name], diarize.decide(own, name).with_transcript(files[name]))
                    for name, own in diarize.segment_folder(folder, sorted(files))
                ),
                np.zeros(3, int),
            )
            rows.append([model, folder.path.name, len(files), words, scored, 100 * right / scored])
    print(tabulate(rows, ["Model", "Set", "Recordings", "Words", "Outside overlap", "Right"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
