"""`crossdiar diarize` with both models against Senko, as whole processes, on a talk of synthetic voices."""

from functools import partial
from itertools import chain
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
import torch

from benchmarks.harness import CROSSDIAR, Comparison, output_of, peak_of, peer_diarizer, time_in_turn
from crossdiar.compute import choose_precision
from crossdiar.core.turns import Turn
from crossdiar.corpora.espeak import Espeak
from crossdiar.data.rttm import read_rttm
from crossdiar.scoring.der import diarization_errors

RATE = 16000  # the only one that Senko takes
VOICES = (("en-us+m3", 30), ("en+f2", 70), ("en-gb-scotland+m7", 50))
WORDS = "we could move the meeting to friday unless somebody objects but first please read my notes about the budget"
WORST_DER = 30
GOALS = {"large": 8, "included": 100}  # times Senko's speed, on an hour; half of that without bfloat16
ROUNDS = {"large": 1, "included": 3}  # of the hours
SIX_HOURS_LIMIT_MEGABYTES = 1500


def measure(work: Path, device: str) -> list[Comparison]:
    samples, turns = synthetic_talk(seconds=600)
    minute, hour, six_hours = (write_looped(work / f"{minutes}.wav", samples, minutes) for minutes in (1, 60, 360))
    m4a, senko = _as_m4a(hour), peer_diarizer("senko")
    output_of(*senko, minute)  # it compiles on its first run, and keeps the result
    peer_minute, peer_hour = time_in_turn(*(partial(output_of, *senko, file) for file in (minute, hour)), rounds=1)
    share, results = 1 if choose_precision("auto", torch.device(device)) == torch.bfloat16 else 0.5, []

    def check(rttm: str) -> str:
        if max(ders := [_der(work, own, turns) for own in (rttm, peer_hour.result)]) > WORST_DER:
            raise RuntimeError(f"one of the two did not diarize: DERs {ders}")
        return "DER {:.1f} and {:.1f} on the first ten minutes".format(*ders)

    for model, goal in GOALS.items():
        ours = (*CROSSDIAR, "diarize", "--model", model, "--device", device)
        output_of(*ours, minute)  # Python compiles its modules once
        (short,) = time_in_turn(partial(output_of, *ours, minute))
        runs = [partial(output_of, *ours, file) for file in (hour, m4a)]
        long, compressed = time_in_turn(*runs, rounds=ROUNDS[model])
        seconds, megabytes = peak_of(*ours, six_hours)
        limits = {"limit_seconds": round(1.2 * 6 * long.seconds), "megabytes": megabytes}
        limits["memory_met"] = megabytes < SIX_HOURS_LIMIT_MEGABYTES
        results += [
            Comparison(
                f"{model}, an hour",
                "Senko",
                long.seconds,
                peer_hour.seconds,
                share * goal,
                check(long.result),
                {"m4a_seconds": compressed.seconds},
            ),
            Comparison(f"{model}, a minute", "Senko", short.seconds, peer_minute.seconds, 1, ""),
            Comparison(f"{model}, six hours", "", seconds, None, None, "", limits),
        ]
    return results


def write_minute(work: Path) -> Path:
    return write_looped(work / "1.wav", synthetic_talk(seconds=80)[0], 1)


def _as_m4a(wav: Path) -> Path:
    with av.open(wav) as source, av.open(m4a := wav.with_suffix(".m4a"), "w") as target:
        stream = target.add_stream("aac", RATE, {"aac_coder": "fast"}, layout="mono")
        for frame in chain(source.decode(audio=0), [None]):
            target.mux(stream.encode(frame))
    return m4a


def synthetic_talk(seconds: int) -> tuple[np.ndarray, list[Turn]]:
    espeak, rng, turns = Espeak(), np.random.default_rng(0), list[Turn]()
    samples, at = rng.normal(0, 1e-3, seconds * RATE), 0
    while True:
        voice, pitch = VOICES[rng.integers(len(VOICES))]
        text = " ".join(rng.choice(WORDS.split(), rng.integers(6, 30)))
        speech = soxr.resample(espeak.speak(text, voice, 170, pitch, 50), espeak.sample_rate, RATE)
        if at + len(speech) > len(samples):
            return samples, turns
        samples[at : at + len(speech)] += speech / 2
        turns.append(Turn(at / RATE, (at + len(speech)) / RATE, voice))
        at += len(speech) + round(rng.uniform(0.2, 1) * RATE)


def write_looped(path: Path, samples: np.ndarray, minutes: int) -> Path:
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        while (left := 60 * minutes * RATE - file.frames) > 0:
            file.write(samples[:left])
    return path


def _der(work: Path, rttm: str, turns: list[Turn]) -> float:
    (work / "found.rttm").write_text(rttm)
    ((name, found),) = read_rttm(work / "found.rttm").items()
    return diarization_errors({name: turns}, {name: found}, {name: [(0, turns[-1].end)]}, 0.25)[name].der
