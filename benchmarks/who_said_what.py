"""What a transcript adds to diarizing, and how the time to link recordings grows. Both are in CPU seconds."""

import gc
import json
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Comparison, time_in_turn
from crossdiar import Diarizer, same_speakers
from crossdiar.core.turns import Turn
from crossdiar.core.vectors import unit
from crossdiar.corpora.espeak import Espeak
from crossdiar.pipeline.result import Result

HOURS, WORDS_A_SECOND, TURN_SECONDS = 10, 3, 4
RECORDINGS, SLACK = (250, 1000), 1.5


def measure(work: Path, device: str) -> list[Comparison]:
    return [_attribution(work, device), _linking()]


def _result(seconds: int, speakers: int) -> Result:
    names = [f"speaker{number + 1}" for number in range(speakers)]
    starts = range(0, seconds, TURN_SECONDS)
    turns = [Turn(start, start + TURN_SECONDS - 0.3, names[number % speakers]) for number, start in enumerate(starts)]
    return Result(turns, names, np.ones((10 * seconds, speakers), np.float32), seconds)


def _attribution(work: Path, device: str) -> Comparison:
    """The model's time is that of half an hour of speech, scaled up."""
    voice, diarize = Espeak(), Diarizer.load("included", device)
    sentence = "We could move the meeting to Friday, unless somebody objects."
    speech = np.concatenate([voice.speak(sentence, name, 170, 50, 50) for name in ("en-us+m3", "en+f2")])
    audio = np.resize(speech, 1800 * voice.sample_rate)[::3].copy()

    words = [
        {"word": f" word{number % 997}", "start": number / WORDS_A_SECOND, "end": (number + 1) / WORDS_A_SECOND}
        for number in range(3600 * HOURS * WORDS_A_SECOND)
    ]
    segments = [
        {"start": own[0]["start"], "end": own[-1]["end"], "text": "".join(str(word["word"]) for word in own)}
        | {"words": own}
        for own in (words[first : first + 20] for first in range(0, len(words), 20))
    ]
    (transcript := work / "words.json").write_text(json.dumps({"segments": segments}))
    result = _result(3600 * HOURS, 8)
    model, ours = time_in_turn(
        lambda: len(diarize(audio, sample_rate=voice.sample_rate // 3)),
        lambda: result.with_transcript(transcript).format("txt").count("word"),
        rounds=3,
    )
    limit, check = round(model.cpu_seconds * 2 * HOURS / 10, 1), f"{ours.result} of {len(words)} words came out"
    return Comparison("ten hours of words", "", ours.cpu_seconds, None, None, check, {"limit_seconds": limit})


def _linking() -> Comparison:
    """Generated embeddings: three speakers to a recording, from as many people as there are recordings."""
    rng = np.random.default_rng(0)

    def recordings(count: int) -> tuple[dict[int, Result], int]:
        people, results = rng.normal(size=(count, 192)), {}
        casts = [rng.choice(count, 3, replace=False) for _ in range(count)]
        for number, cast in enumerate(casts):
            result = results[number] = _result(300, 3)
            embeddings = unit(people[cast] + rng.normal(0, 0.3, (3, 192))).astype(np.float32)
            result.embeddings, result.model = dict(zip(result.speakers, embeddings, strict=True)), {"embedding": "made"}
        return results, len(np.unique(casts))

    (few, _), (many, people) = map(recordings, RECORDINGS)
    gc.disable()  # as timeit does, and the command nearly: a collection goes through all of torch's objects too
    small, large = time_in_turn(partial(same_speakers, few), partial(same_speakers, many))
    gc.enable()
    found = len({speaker for result in large.result.values() for speaker in result.speakers})
    limit = round(SLACK * small.cpu_seconds * RECORDINGS[1] / RECORDINGS[0], 2)
    check = f"{found} of {people} people; a quarter took {small.cpu_seconds:.2f} s"
    return Comparison("linking 1,000 recordings", "", large.cpu_seconds, None, None, check, {"limit_seconds": limit})
