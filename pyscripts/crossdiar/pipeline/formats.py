"""Diarizations as JSON."""

import json
from collections.abc import Mapping, Sequence

from crossdiar.core.result import Diarization
from crossdiar.core.turns import Turn


def as_json(results: Mapping[str, Diarization]) -> str:
    def described(result: Diarization, turns: Sequence[Turn]) -> list[dict[str, object]]:
        return [
            {"start": round(turn.start, 3), "end": round(turn.end, 3), "speaker": turn.speaker}
            | {"confidence": round(result.confidence(turn), 3)}
            for turn in turns
        ]

    recordings = [
        {"id": name, "seconds": round(result.seconds, 3), "speakers": result.speakers, "model": result.model}
        | {"turns": described(result, result), "exclusive": described(result, result.exclusive())}
        for name, result in results.items()
    ]
    return json.dumps({"recordings": recordings}, indent=2, ensure_ascii=False)
