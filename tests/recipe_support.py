"""Run a recipe quickly."""

import subprocess
import time

from crossdiar.cli.main import main
from support import ENV, ROOT

LAUNCHER = """#!/usr/bin/env bash
while [[ $1 != @* ]]; do shift; done
job=${0%/*}/$$
printf '%s\\n' "$1" ${2:+--job 1/1} >"$job" && mv "$job" "$job.waiting"
until [ -s "$job.status" ]; do sleep 0.05; done
exit "$(cat "$job.status")"
"""


def run_with_jobs_here(recipe, queue, home, *arguments):
    """A scheduler whose one node is this process. Loading torch for each of a hundred jobs would take minutes."""
    (queue / "launcher").write_text(LAUNCHER)
    (queue / "launcher").chmod(0o755)
    command = [ROOT / "egs" / recipe / "run.sh", "--cmd", queue / "launcher", *map(str, arguments)]
    script = subprocess.Popen(command, cwd=home, env=ENV)
    try:
        while script.poll() is None:
            for job in list(queue.glob("*.waiting")):
                job.with_suffix(".status").write_text(str(main(job.read_text().splitlines())))
                job.unlink()
            time.sleep(0.02)
    finally:
        script.terminate()
    assert script.returncode == 0
