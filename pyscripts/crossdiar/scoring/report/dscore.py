"""Check a result against a checkout of dscore."""

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import write_lines
from crossdiar.data.rttm import TIME_DIGITS, Tracks, rttm_line
from crossdiar.scoring.report.results import Result
from crossdiar.scoring.scores import Rule, score
from crossdiar.scoring.table import OVERALL

TOLERANCE = 0.01


def check_with_dscore(checkout: Path, result: Result, rule: Rule) -> None:
    """Compare overall DER and JER on the recordings with scored speech: dscore skips the others, or fails on them."""
    reference, uem = result.labels.reference, result.labels.uem
    spoken_in = [name for name, row in result.scores.files.items() if row["speech_seconds"]]
    # Plain ids, because dscore cuts those of a UEM at their last dot.
    aliases = {name: f"recording{index}" for index, name in enumerate(spoken_in)}
    ours = score(reference, result.output, {name: uem[name] for name in aliases}, rule).overall

    with tempfile.TemporaryDirectory() as scratch:
        paths = {flag: Path(scratch, flag[1]) for flag in ("-r", "-s", "-u")}
        write_lines(paths["-r"], _rttm_for_dscore(reference, aliases))
        write_lines(paths["-s"], _rttm_for_dscore(result.output, aliases))
        write_lines(paths["-u"], (f"{aliases[name]} 1 {a} {b}" for name in aliases for a, b in uem[name] if a < b))
        options = [word for flag, path in paths.items() for word in (flag, str(path))]
        options += ["--collar", str(rule.collar), "--n_digits", "4", *["--ignore_overlaps"] * rule.ignore_overlaps]
        theirs = _run_dscore(checkout / "score.py", options)

    for name, their_value in theirs.items():
        if not abs(ours[name] - their_value) <= TOLERANCE:
            raise CrossdiarError(
                f"dscore disagrees about {result.system} on {result.data.name}: "
                f"its {name.upper()} is {their_value:.3f}, and ours is {ours[name]:.3f}"
            )


def _rttm_for_dscore(tracks: Tracks, aliases: Mapping[str, str]) -> Iterator[str]:
    """The same turns, written so that float noise in start + duration cannot make touching ones overlap."""
    for recording, alias in aliases.items():
        for speaker, times in tracks.get(recording, {}).items():
            starts = {round(start, TIME_DIGITS): start for start in times[::2]}
            for start, end in zip(times[::2], times[1::2], strict=True):
                end = min(end, starts.get(round(end, TIME_DIGITS), end))
                duration = end - start
                while start + duration > end:
                    duration = math.nextafter(duration, 0)
                yield rttm_line(alias, repr(start), repr(duration), speaker)


def _run_dscore(script: Path, options: list[str]) -> dict[str, float]:
    done = subprocess.run(
        [sys.executable, script.absolute(), *options], capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        last_lines = "\n".join(done.stderr.splitlines()[-5:])
        raise CrossdiarError(f"{script} failed under {sys.executable}:\n{last_lines}")
    try:
        der, jer = map(float, done.stdout.partition(OVERALL)[2].split()[:2])
    except ValueError:
        raise CrossdiarError(f"{script} printed no {OVERALL} row; is it from nryant/dscore?") from None
    return {"der": der, "jer": jer}
