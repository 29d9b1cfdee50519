"""Each command and Python entry point on three sizes of input, to see that time grows no faster than the input."""

import sys
from pathlib import Path

from benchmarks.harness import CROSSDIAR, Comparison, peak_of

MINUTES = (10, 75, 300)  # of conversation. The speakers of the demo's corpus, and the noises, grow with them
MIXTURE_SECONDS, SLACK = 85, 1.25

# Each reads what those before it wrote.
COMMANDS = {
    "voices": "voices {at}/corpus --job 1/{shares}",
    "generate": "generate noises {at}/noises --count {minutes}",
    "pack": "pack speech {at}/corpus/speech {at}/speech",
    "pack noise": "pack noise {at}/noises {at}/noise",
    "generate rooms": "generate rooms {at}/rooms --count {minutes}",
    "pack responses": "pack responses {at}/rooms {at}/rirs",
    "simulate": "simulate {at}/plans --speech {at}/speech --noise {at}/noise --set mixtures.train={mixtures}",
    "render": "render {at}/plans {at}/calls",
    "record": "record check {at}/step --inputs {at}/calls",
    "prepare": "prepare {at}/calls {at}/prepared",
    "split": "split {at}/prepared {at}/parts",
    "export": "export {at}/prepared {at}/manifests",
    "fbank": "fbank {at}/prepared {at}/fbank",
    "pretrain": "pretrain --source {at}/fbank --out {at}/eend --config small --set training={steps}",
    "probe": "probe {at}/eend --source {at}/plans --target {at}/fbank --out {at}/probe",
    "train": "train backbone --speech {at}/speech --out {at}/tdnn --config tdnn --set verification.training={steps}",
    "diarize": "diarize {at}/calls --model included -o {at}/found.rttm",
    "score": "score -r {at}/calls/rttm -s {at}/found.rttm -b {at}/calls/rttm",
    "tune": "tune --model included --dev {at}/fbank --out {at}/tuned",
    "adapt": "adapt --model included --target {at}/calls --labels none --out {at}/adapted",
    "embed": "embed {at}/calls --model included -o {at}/calls.ark",
    "domains": "domains training {at}/heard --speech {at}/speech --noise {at}/noise "
    "--devices {at}/rirs --rirs {at}/rirs",
    "trials": "trials {at}/heard {at}/trials",
    "verify": "verify --trials {at}/trials/lists/all --data {at}/heard --model included --assume-speech",
}
PYTHON = {
    "Diarizer": "from crossdiar import Diarizer as Model",
    "Embedder": "from crossdiar import Embedder as Model",
}
_ON_EACH_FILE = "; import pathlib, sys; list(map(Model.load('included'), pathlib.Path(sys.argv[1]).glob('*.wav')))"


def measure(work: Path, _device: str) -> list[Comparison]:
    sizes = [_run_all(work / f"growth-{minutes}", minutes) for minutes in MINUTES]
    results = []
    for job in sizes[0]:
        seconds, megabytes = zip(*(size[job] for size in sizes), strict=True)
        limit = round(SLACK * seconds[1] * MINUTES[2] / MINUTES[1], 1)
        details = {"limit_seconds": limit, "seconds": [round(each, 1) for each in seconds], "megabytes": megabytes}
        results.append(Comparison(f"{job} on five hours", "", seconds[2], None, None, "as from a quarter", details))
    return results


def _run_all(at: Path, minutes: int) -> dict[str, tuple[float, int]]:
    values = {
        "at": at,
        "minutes": minutes,
        "mixtures": 60 * minutes // MIXTURE_SECONDS,
        "shares": MINUTES[-1] // minutes,
        "steps": "{epochs: 1, steps_per_epoch: 20}",
    }
    results = {
        name: peak_of(*CROSSDIAR, *(word.format(**values) for word in line.split())) for name, line in COMMANDS.items()
    }
    return results | {
        name: peak_of(sys.executable, "-c", code + _ON_EACH_FILE, at / "calls" / "wav") for name, code in PYTHON.items()
    }
