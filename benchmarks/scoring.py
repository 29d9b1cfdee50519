"""`crossdiar score` as a whole process: against spyder and md-eval on 100 hours, and its start-up time."""

import random
import re
from functools import partial
from pathlib import Path

from benchmarks.harness import CROSSDIAR, PEERS, Comparison, output_of, time_in_turn
from crossdiar.core.turns import Turn
from crossdiar.data.rttm import write_rttm
from crossdiar.data.uem import write_uem

RECORDINGS, RECORDING_SECONDS = 600, 600
START_UP_LIMIT = 0.3

_OUR_DER = r"\*\*\* OVERALL \*\*\* +([\d.]+)"
_SPYDER_DER = r"Overall.* ([\d.]+)%"
_MD_EVAL_DER = r"OVERALL SPEAKER DIARIZATION ERROR = ([\d.]+)"


def measure(work: Path, _device: str) -> list[Comparison]:
    reference, system, uem = _write_set(work / "scoring-100h", RECORDINGS)
    files = "-r", reference, "-s", system, "-u", uem
    one_reference, one_system, _ = _write_set(work / "scoring-one", 1)
    return [
        _against(
            "DER on 100 hours",
            "spyder",
            (*CROSSDIAR, "score", *files, "--metrics", "der"),
            (PEERS / "bin" / "spyder", reference, system, "-u", uem, "--per-file"),  # we print a row a file too
            _SPYDER_DER,
            target_ratio=4,
            rounds=7,
        ),
        _against(
            "All of dscore's columns on 100 hours",
            "md-eval",
            (*CROSSDIAR, "score", *files),
            ("sctk", "md-eval", *files),
            _MD_EVAL_DER,
            target_ratio=8,
            rounds=3,
        ),
        _start_up("crossdiar --help", "--help"),
        _start_up("crossdiar score on one file", "score", "-r", one_reference, "-s", one_system),
    ]


def _against(
    job: str, peer: str, our_command: tuple, peer_command: tuple, peer_pattern: str, target_ratio: float, rounds: int
) -> Comparison:
    ours, theirs = time_in_turn(partial(output_of, *our_command), partial(output_of, *peer_command), rounds=rounds)
    (our_der,), (peer_der,) = re.findall(_OUR_DER, ours.result), re.findall(peer_pattern, theirs.result)
    if our_der != peer_der:
        raise RuntimeError(f"{job}: our DER is {our_der}, and {peer}'s is {peer_der}")
    details = {"ours_cpu_seconds": ours.cpu_seconds, "peer_cpu_seconds": theirs.cpu_seconds}
    return Comparison(job, peer, ours.seconds, theirs.seconds, target_ratio, f"both give DER {our_der}", details)


def _start_up(job: str, *arguments: object) -> Comparison:
    (ours,) = time_in_turn(partial(output_of, *CROSSDIAR, *arguments), rounds=9)
    details = {"limit_seconds": START_UP_LIMIT, "ours_cpu_seconds": ours.cpu_seconds}
    return Comparison(job, "", ours.seconds, None, None, "exits with 0", details)


def _write_set(folder: Path, recordings: int) -> tuple[Path, Path, Path]:
    rng = random.Random(0)
    reference = {f"talk{index:03}": _conversation(rng) for index in range(recordings)}
    paths = folder / "reference.rttm", folder / "system.rttm", folder / "all.uem"
    write_rttm(paths[0], reference)
    write_rttm(paths[1], {name: _with_errors(turns, rng) for name, turns in reference.items()})
    write_uem(paths[2], {name: [(0, RECORDING_SECONDS)] for name in reference})
    return paths


def _conversation(rng: random.Random) -> list[Turn]:
    """Two to six speakers, and a turn about every four seconds, with pauses and overlaps between."""
    speakers = [f"speaker{index}" for index in range(rng.randint(2, 6))]
    turns, start, speaker = [], 1.0, ""
    while (end := start + 1.2 + rng.expovariate(1 / 2.7)) < RECORDING_SECONDS - 1:
        speaker = rng.choice([other for other in speakers if other != speaker])
        turns.append(Turn(start, end, speaker))
        start = end + rng.uniform(-0.5, 1.1)
    return turns


def _with_errors(turns: list[Turn], rng: random.Random) -> list[Turn]:
    """Move every boundary, and give one turn in eight to someone else. No one overlaps themselves."""
    output, free_at = [], dict.fromkeys((turn.speaker for turn in turns), 0.0)
    for start, end, speaker in turns:
        label = rng.choice(list(free_at)) if rng.random() < 1 / 8 else speaker
        start, end = max(start + rng.uniform(-0.3, 0.3), free_at[label] + 0.01), end + rng.uniform(-0.3, 0.3)
        if end > start:
            output.append(Turn(start, end, f"cluster-{label}"))
            free_at[label] = end
    return output
