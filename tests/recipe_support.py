"""Run a recipe quickly."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

from crossdiar.cli.main import main
from support import run

LAUNCHER = """#!/usr/bin/env bash
jobs=1
[[ ! $1 =~ =1:([0-9]+)$ ]] || jobs=${BASH_REMATCH[1]}
while [[ $1 != @* ]]; do shift; done
for ((number = 1; number <= jobs; number++)); do
  job=${0%/*}/$$.$number.job
  printf '%s\\n' "$PWD" "$1" ${2:+--job $number/$jobs} >"$job" && mv "$job" "$job.waiting"
  until [ -s "$job.status" ]; do [ -d "${0%/*}" ] && sleep 0.05 || exit; done
  [ "$(cat "$job.status")" = 0 ] || exit
done
"""


def run_with_jobs_here(recipe, *arguments, **options):
    """As `run`, with a scheduler whose one node is this process. Loading torch for every job would take minutes."""
    with ThreadPoolExecutor() as pool, tempfile.TemporaryDirectory() as queue:
        (launcher := Path(queue, "launcher")).write_text(LAUNCHER)
        launcher.chmod(0o755)
        script = pool.submit(run, recipe, "--cmd", launcher, *arguments, **options)
        while not script.done():
            for job in list(Path(queue).glob("*.waiting")):
                folder, *words = job.read_text().splitlines()
                with chdir(folder):
                    job.with_suffix(".status").write_text(str(main(words)))
                job.unlink()
            time.sleep(0.02)
        return script.result()
