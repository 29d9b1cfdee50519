"""Run diarize, verify and adapt on the CPU and on a GPU, compare their results, and time them. It needs no network."""

import argparse
import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.diarization import synthetic_talk, write_looped
from benchmarks.harness import CROSSDIAR, output_of
from crossdiar import Embedder
from crossdiar.cli.main import main as run_command
from crossdiar.data.rttm import read_rttm
from crossdiar.models import hub
from crossdiar.scoring.der import Errors, diarization_errors

MOST_DER, MOST_ADAPTED_DER, MOST_SCORE_CHANGE = 3, 10, 0.03  # against the CPU's result, not against labels


def crossdiar(*words: object) -> None:
    with redirect_stdout(io.StringIO()):
        if run_command([str(word) for word in words]):
            sys.exit(f"crossdiar {words[0]} failed")


def make_calls(work: Path, count: int) -> Path:
    """Conversations of synthetic voices."""
    config = "--config", "small", "--set", f"mixtures.test={count}", "--set", "simulation.utterances=[5, 8]"
    crossdiar("voices", work / "voices", "--job", "1/10")
    crossdiar("pack", "speech", work / "voices/speech", work / "speech")
    crossdiar("simulate", *config, "--size", "test", "--speech", work / "speech", work / "plans")
    crossdiar("render", work / "plans", work / "calls")
    return work / "calls"


def check(model: str, calls: Path, work: Path, device: str, steps: int) -> Iterator[list[object]]:
    """A row for each command: its seconds on each device, how far the results differ, and the limit to that."""

    def on_both(job: Callable[[str, Path], object]) -> tuple[list[float], list]:
        seconds, results = [], []
        for number, where in enumerate(("cpu", device)):
            began = time.perf_counter()
            results.append(job(where, work / f"{model}-{job.__name__}-{number}"))
            seconds.append(time.perf_counter() - began)
        return seconds, results

    def diarize(where: str, out: Path, own: object = model) -> object:
        crossdiar("diarize", calls, "--model", own, "--device", where, "-o", rttm := out.with_suffix(".rttm"))
        return read_rttm(rttm)

    def long_recording(where: str, out: Path) -> object:
        """A whole process, with its start-up."""
        options = "--model", model, "--device", where, "-o", (rttm := out.with_suffix(".rttm"))
        output_of(*CROSSDIAR, "diarize", work / "long.wav", *options)
        return read_rttm(rttm)

    def verify(where: str, out: Path) -> object:
        embedder = Embedder.load(model, where)
        embeddings = np.stack([embedder(file) for file in sorted((work / "voices/speech").rglob("*.*"))[:8]])
        return embeddings @ embeddings.T

    def adapt(where: str, out: Path) -> object:
        settings = f"compute.device={where}", f"adaptation={{epochs: 1, steps_per_epoch: {steps}}}"
        options = "--method", "finetune+self-training", "--always-keep", *(f"--set={each}" for each in settings)
        crossdiar("adapt", "--model", model, "--target", calls, "--out", out, *options)
        return diarize(where, out, out)

    limits = {diarize: MOST_DER, long_recording: MOST_DER, verify: MOST_SCORE_CHANGE, adapt: MOST_ADAPTED_DER}
    for job, limit in limits.items():
        seconds, (here, there) = on_both(job)
        if job is verify:
            difference = float(abs(here - there).max())
        else:
            difference = sum(diarization_errors(here, there, collar=0.25).values(), Errors()).der
        name = job.__name__.replace("_", " ")
        yield [f"{name}, {model}", *seconds, difference, limit, "yes" if difference <= limit else "NO"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="utils/check_gpu.sh", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries this script itself")
    parser.add_argument("--calls", type=int, default=10, help="of about a minute each")
    parser.add_argument("--minutes", type=int, default=60, help="of the long recording")
    parser.add_argument("--steps", type=int, default=10, help="of adaptation")
    args = parser.parse_args()
    has_large = hub.SEGMENTATION.path.exists() and hub.CAMPPLUS.path.exists()
    with tempfile.TemporaryDirectory() as folder:
        write_looped(Path(folder, "long.wav"), synthetic_talk(seconds=300)[0], args.minutes)
        calls, models = make_calls(Path(folder), args.calls), ["included", *["large"] * has_large]
        rows = [row for model in models for row in check(model, calls, Path(folder), args.device, args.steps)]
    print(tabulate(rows, ["Command", "cpu, s", f"{args.device}, s", "Difference", "Limit", "Passed"], floatfmt=".3g"))
    if not has_large:
        print("The large model was not checked; `crossdiar download` fetches it.")
    return any(row[-1] != "yes" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
