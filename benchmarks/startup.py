"""`crossdiar diarize` with the included model on a minute, as a whole process, against an earlier commit."""

import argparse
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.diarization import write_minute
from benchmarks.harness import ROOT, output_of, time_in_turn


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh startup", description=__doc__)
    parser.add_argument("commit")
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as scratch:
        minute, runs = write_minute(work := Path(scratch)), []
        output_of("git", "archive", "--output", work / "earlier.tar", commit, "pyscripts")
        shutil.unpack_archive(work / "earlier.tar", work)
        for package in ROOT / "pyscripts", work / "pyscripts":
            program = "env", f"PYTHONPATH={package}", sys.executable, "-m", "crossdiar"
            runs.append(partial(output_of, *program, "diarize", minute, "--model", package / "crossdiar/pretrained"))
            runs[-1]()  # Python compiles its modules once
        ours, earlier = time_in_turn(*runs, rounds=7)
    for name, own in ("this checkout", ours), (commit, earlier):
        print(f"{name}: {own.seconds:.2f} s, {own.cpu_seconds:.2f} s of CPU, {len(own.result.splitlines())} turns")
    print(f"ratio of the times: {ours.seconds / earlier.seconds:.2f}")


if __name__ == "__main__":
    main()
