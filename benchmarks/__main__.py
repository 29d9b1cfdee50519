"""Run ours and each peer in turn on the same input. Prints a table, and writes the same as JSON."""

import argparse
import importlib
import json
import os
import platform
import tempfile
from dataclasses import asdict
from pathlib import Path

import torch
from tabulate import tabulate

from benchmarks.harness import ROOT, Comparison
from crossdiar.core.files import write_text

JOBS = (
    *("diarization", "verification", "scoring", "simulation", "training"),
    *("adapting", "scale", "limits", "growth", "twins", "who_said_what"),
)


def _hardware(device: str) -> dict[str, object]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.processor())
    gpu = torch.cuda.get_device_name() if device == "cuda" else None
    return {"processor": processor, "cores": os.cpu_count(), "gpu": gpu, "torch": torch.__version__}


def _row(result: Comparison) -> list[object]:
    target = f"{result.target_ratio:g}" if result.target_ratio else f"under {result.details['limit_seconds']} s"
    figures = result.ours_seconds, result.peer_seconds, result.ratio
    return [result.job, result.peer, *figures, target, "yes" if result.met else "NO", result.check]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--json", type=Path, default=ROOT / "exp" / "benchmarks.json", help="default: exp/benchmarks.json"
    )
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as work:
        modules = (importlib.import_module(f"benchmarks.{job}") for job in args.only)
        results = [result for module in modules for result in module.measure(Path(work), args.device)]
    rows = [asdict(result) | {"ratio": result.ratio, "met": result.met} for result in results]
    write_text(args.json, json.dumps({"hardware": _hardware(args.device), "results": rows}, indent=2) + "\n")
    headers = ["Job", "Peer", "Ours, s", "Peer, s", "Ratio", "Target", "Met", "Same work"]
    print(tabulate(map(_row, results), headers, floatfmt=".3g"), end="\n\n")
    for result in results:
        print(
            f"{result.job}:",
            ", ".join(
                f"{key} {value:.3g}" if type(value) is float else f"{key} {value}"
                for key, value in result.details.items()
            ),
        )


if __name__ == "__main__":
    main()
