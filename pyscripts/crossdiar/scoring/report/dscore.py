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
from crossdiar.scoring.report.experiment import Labels
from crossdiar.scoring.scores import Rule, score
from crossdiar.scoring.significance import errors_by_recording
from crossdiar.scoring.table import OVERALL

TOLERANCE = 0.01


def check_with_dscore(checkout: Path, labels: Labels, output: Tracks, rule: Rule, what: str) -> dict[str, float]:
    """dscore's overall DER and JER, on the recordings with scored speech: it skips the others, or fails on them.

    It is an error, about `what`, unless they are ours on those recordings.
    """
    reference, uem = labels.reference, labels.uem
    spoken_in = [name for name, errors in errors_by_recording(reference, output, uem, rule).items() if errors.speech]
    # Plain ids, because dscore cuts those of a UEM at their last dot.
    aliases = {name: f"recording{index}" for index, name in enumerate(spoken_in)}
    ours = score(reference, output, {name: uem[name] for name in aliases}, rule).overall

    with tempfile.TemporaryDirectory() as scratch:
        paths = {flag: Path(scratch, flag[1]) for flag in ("-r", "-s", "-u")}
        write_lines(paths["-r"], _rttm_for_dscore(reference, aliases))
        write_lines(paths["-s"], _rttm_for_dscore(output, aliases))
        write_lines(paths["-u"], (f"{aliases[name]} 1 {a} {b}" for name in aliases for a, b in uem[name] if a < b))
        options = [word for flag, path in paths.items() for word in (flag, str(path))]
        options += ["--collar", str(rule.collar), "--n_digits", "4", *["--ignore_overlaps"] * rule.ignore_overlaps]
        theirs = _run_dscore(checkout / "score.py", options)

    for name, their_value in theirs.items():
        if not abs(ours[name] - their_value) <= TOLERANCE:
            raise CrossdiarError(
                f"dscore disagrees about {what}: its {name.upper()} is {their_value:.3f}, and ours is {ours[name]:.3f}"
            )
    return theirs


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
