"""One label for one person, across recordings."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.result import Diarization, numbered_speakers

NO_EMBEDDING = "this model has no embedding to know people by; add --embedding"


def same_speakers[Key, Result: Diarization](results: Mapping[Key, Result]) -> dict[Key, Result]:
    """Enrolled people keep their names. The others are numbered as they first appear, over all the recordings."""
    from crossdiar.clustering.across import link_recordings  # scipy would slow `diarize --help`

    if any(result.speakers and not result.model.get("embedding") for result in results.values()):
        raise CrossdiarError(NO_EMBEDDING)
    speakers = [(key, speaker) for key, result in results.items() for speaker in result.embeddings]
    is_stranger = [speaker not in results[key].enrolled for key, speaker in speakers]
    people: dict[tuple[Key, str], int] = {}
    if any(is_stranger):
        centroids = [np.stack([*result.embeddings.values()]) for result in results.values() if result.embeddings]
        strangers = (speaker for speaker, is_one in zip(speakers, is_stranger, strict=True) if is_one)
        people.update(zip(strangers, link_recordings(centroids, np.array(is_stranger)).tolist(), strict=True))
    numbers = numbered_speakers({name for result in results.values() for name in result.enrolled})
    labels: dict[object, str] = defaultdict(lambda: next(numbers))
    return {
        key: result.renamed(
            {own: labels[people.get((key, own), (key, own))] for own in result.speakers if own not in result.enrolled}
        )
        for key, result in results.items()
    }
