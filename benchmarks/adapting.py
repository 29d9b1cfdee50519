"""The time and memory of `crossdiar adapt` with no options, on half an hour and on 50 hours of synthetic calls."""

from pathlib import Path

from benchmarks.diarization import RATE, synthetic_talk
from benchmarks.harness import CROSSDIAR, Comparison, peak_of
from crossdiar.adaptation.report import read_report
from crossdiar.data.audio import write_audio

CALLS, CALL_SECONDS = 10, 180
LIMITS = {0.5: 600, 50: 1800}  # for each number of hours, in seconds
LIMIT_MEGABYTES = 2000


def measure(work: Path, device: str) -> list[Comparison]:
    samples, _ = synthetic_talk(CALLS * CALL_SECONDS)
    for number, call in enumerate(samples.reshape(CALLS, -1)):
        write_audio(work / "calls" / f"{number}.wav", call, RATE)
    return [_adapt(work, hours, device) for hours in LIMITS]


def _adapt(work: Path, hours: float, device: str) -> Comparison:
    """The same few calls recur under many names, so that the disk need not hold them all."""
    (target := work / f"{hours}-hours").mkdir()
    for number in range(round(3600 * hours / CALL_SECONDS)):
        (target / f"call{number}.wav").hardlink_to(work / "calls" / f"{number % CALLS}.wav")
    words = "--target", target, "--out", (out := work / f"{hours}-model"), "--set", f"compute.device={device}"
    seconds, megabytes = peak_of(*CROSSDIAR, "adapt", "--model", "large", *words)
    if len(compared := [each.name for each in read_report(out).standings]) < 3:
        raise RuntimeError(f"{target}: both new models were to be trained, but the report has only {compared}")
    details = {"limit_seconds": LIMITS[hours], "megabytes": megabytes, "memory_met": megabytes < LIMIT_MEGABYTES}
    return Comparison(f"adapt on {hours} hours", "", seconds, None, None, f"compared {', '.join(compared)}", details)
