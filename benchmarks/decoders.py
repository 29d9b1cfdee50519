"""The threshold decoder against the k2 decoder, each tuned on the dev sets and then scored on the test sets."""

import argparse
import os
from contextlib import nullcontext
from pathlib import Path
from statistics import mean

from tabulate import tabulate

from benchmarks.k2_bridge import k2_of
from crossdiar.config.diarization import ScoringConfig
from crossdiar.data.layouts import open_folder
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.fsa_tuning import describe, fit_fsa
from crossdiar.pipeline.tuning import DevSet, best_settings


def compare(model: str, dev: list[Path], test: list[Path]) -> list[list[object]]:
    diarizer = Diarizer.load(model, "cpu")
    devs, tests = ([DevSet(open_folder(path), diarizer, ScoringConfig()) for path in own] for own in (dev, test))
    saved = diarizer.stages.config
    (plain, _), plain_der = best_settings(devs, (saved.decoding, saved.linking), fixed={"linking"})
    fsa, fsa_der = fit_fsa(devs, plain)
    return [
        [model, decoding.decoder, der, mean(each.der(decoding, saved.linking) for each in tests), settings]
        for decoding, der, settings in (
            (plain, plain_der, f"median_frames {plain.median_frames}, {describe(plain).partition(', ')[2]}"),
            (fsa, fsa_der, describe(fsa)),
        )
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m benchmarks.decoders", description=__doc__)
    parser.add_argument("--models", nargs="+", default=["included", "large"])
    parser.add_argument("--dev", nargs="+", type=Path, required=True)
    parser.add_argument("--test", nargs="+", type=Path, required=True)
    args = parser.parse_args()
    with k2_of(python) if (python := os.environ.get("CROSSDIAR_K2_PYTHON")) else nullcontext():
        rows = [row for model in args.models for row in compare(model, args.dev, args.test)]
    print(tabulate(rows, ["Model", "Decoder", "Dev DER", "Test DER", "Settings"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
