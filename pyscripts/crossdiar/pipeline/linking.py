"""From windows, each with speakers of its own, to the speakers of a whole recording.

The windows' speakers are clustered first, with two from one window kept apart. That gives too many clusters, by design.
They are refined on short pieces of the recording, which mends the windows where the EEND mixed two voices up, and
merged until those that remain are far enough apart. The constants were chosen on the included model's dev sets.
"""

import numpy as np

from crossdiar.config.diarization import LinkingConfig
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.pipeline.windows import PIECE_HOP, Windows, taper
from crossdiar.scoring.cosine import unit

LEAST_VOICE_FRAMES = 15  # in which a window's speaker talks alone, for their embedding to count
VOICE_DISTANCE = 0.2  # within a first cluster
LEAST_SECONDS = 2  # of a speaker
SIZE_WEIGHT = 0.06  # a piece leans toward whoever talks more, by this much cosine for each nat
SURE_SECONDS = 100  # of two clusters together. More does not settle it: the longer one talks, the more odd moments
# The longer people talk, the more manners they show. From a minute of speech on, the distance grows, up to double.
SHORT_SECONDS, GROWTH, LONG_FACTOR = 60, 0.4, 2
EEND_WEIGHT, EEND_USUAL, EEND_DOUBT = 0.25, 0.3, 3
CLARITY_WEIGHT, CLARITY_USUAL, CLARITY_MOST = 0.08, 3.5, 6
LAST_MERGER = 0.6  # of the distance: a recording that is diarized seldom has only one speaker
MOST_VOICES, MOST_CLUSTERS, MOST_PIECES = 3000, 100, 20_000
CAREFUL_CLUSTERS = 20  # with more, the pieces are refined only after every eighth merger
_KEPT_APART = 1e4  # a distance that no average brings under the threshold


def talkers(windows: Windows) -> np.ndarray:
    """How many people talk in each frame. The EEND is far surer of this than of who they are."""
    frames = windows.posteriors.shape[1]
    places = (windows.starts[:, None] + np.arange(frames)).ravel()
    weights = np.tile(taper(frames), len(windows.starts))
    return (np.bincount(places, weights * windows.posteriors.sum(2).ravel()) / np.bincount(places, weights)).astype(
        "f4"
    )


def link(
    windows: Windows, config: LinkingConfig, num_speakers: int | None = None, max_speakers: int | None = None
) -> np.ndarray:
    """Posteriors, frames by speakers. In each frame, those who fit it best share out the EEND's count of talkers."""
    num_speakers = num_speakers or (None if max_speakers else config.num_speakers)
    count, fewest, most = talkers(windows), num_speakers or 1, num_speakers or max_speakers or MOST_CLUSTERS
    pieces = _Pieces(windows, count)
    cluster = _merge_and_refine if config.method == "refined" else _agglomerate
    owners = pieces.split(cluster(pieces, config, fewest, most), fewest)
    fits = _fits(windows.pieces, *pieces.means(owners))
    if num_speakers:  # each keeps the pieces that made them, however little they talk
        fits[pieces.places, owners] += fits[pieces.places].argmax(1) != owners
    places = ((np.arange(len(count)) + 0.5) / PIECE_HOP).clip(max=len(fits) - 1)
    before, onward = places.astype(int), (places % 1).astype("f4")[:, None]
    fits = fits[before] * (1 - onward) + fits[np.minimum(before + 1, len(fits) - 1)] * onward
    posteriors, frames = np.zeros_like(fits), np.arange(len(fits))
    for rank in range(min(windows.posteriors.shape[2], fits.shape[1])):
        best = fits.argmax(1)
        posteriors[frames, best], fits[frames, best] = (count - rank).clip(0, 1), -np.inf
    return posteriors


def _merge_and_refine(pieces: "_Pieces", config: LinkingConfig, fewest: int, most: int) -> np.ndarray:
    owners = pieces.refine(pieces.split(pieces.first_owners(fewest), fewest), fewest)
    limit = config.distance * np.clip((pieces.seconds.sum() / SHORT_SECONDS) ** GROWTH, 1, LONG_FACTOR)
    while (clusters := owners.max() + 1) > fewest:
        distances = pieces.distances(owners, config.chance_seconds)
        first, second = np.unravel_index(distances.argmin(), distances.shape)
        if distances[first, second] > (LAST_MERGER * config.distance if clusters == 2 else limit) and clusters <= most:
            break
        owners = _numbered(np.where(owners == second, first, owners))
        if clusters <= max(CAREFUL_CLUSTERS, fewest + 1) or clusters % 8 == 0:
            owners = pieces.refine(owners, fewest)
    return owners


def _agglomerate(pieces: "_Pieces", config: LinkingConfig, fewest: int, most: int) -> np.ndarray:
    """The x-vector baseline: the pieces themselves are clustered, once, less the recording's mean as in Kaldi."""
    centred = unit(pieces.embeddings - pieces.seconds @ pieces.embeddings / pieces.seconds.sum())
    some = _spread_over(np.arange(len(centred)), MOST_VOICES)
    labels = cluster_voices(centred[some], some, fewest, most, config.distance)
    return _nearest_cluster(centred, centred[some], labels)


def _nearest_cluster(embeddings: np.ndarray, members: np.ndarray, labels: np.ndarray) -> np.ndarray:
    centres = unit(np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ members)
    return _numbered((embeddings @ centres.T).argmax(1))


def cluster_voices(
    voices: np.ndarray, windows: np.ndarray, fewest: int, most: int = MOST_CLUSTERS, distance: float = VOICE_DISTANCE
) -> np.ndarray:
    """Average linkage on cosines, in which two voices of one window never meet."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(voices) < 2:
        return np.zeros(len(voices), int)
    distances = np.where(windows[:, None] == windows, _KEPT_APART, 1 - voices @ voices.T).clip(min=0)
    tree = linkage(squareform(distances, checks=False), "average")
    count = np.clip((tree[:, 2] > distance).sum() + 1, fewest, max(most, fewest))
    return fcluster(tree, count, "maxclust") - 1


def _numbered(owners: np.ndarray) -> np.ndarray:
    return np.unique(owners, return_inverse=True)[1]


def _spread_over(places: np.ndarray, most: int) -> np.ndarray:
    return places[np.unique(np.linspace(0, len(places) - 1, min(len(places), most)).astype(int))]


def _fits(embeddings: np.ndarray, means: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return embeddings @ unit(means).T + SIZE_WEIGHT * np.log(seconds / seconds.sum())


class _Pieces:
    """Those that have speech. `owners` gives each one's cluster, numbered from 0 with none empty."""

    def __init__(self, windows: Windows, count: np.ndarray) -> None:
        solo = np.zeros(PIECE_HOP * len(windows.pieces) + len(count), np.float32)
        solo[PIECE_HOP // 2 :][: len(count)] = (count > 0.5) * (2 - count).clip(0.01, 1)
        seconds = solo[: PIECE_HOP * len(windows.pieces)].reshape(-1, PIECE_HOP).sum(1) / OUTPUTS_PER_SECOND
        spoken = np.flatnonzero(seconds) if seconds.any() else np.zeros(1, int)
        self.windows, self.places = windows, _spread_over(spoken, MOST_PIECES)
        self.embeddings = windows.pieces[self.places]
        self.seconds = seconds[self.places] * np.float32(len(spoken) / len(self.places)) + 1e-6

        # Each window's pieces, and how the EEND shares each of them among that window's speakers.
        local = windows.posteriors[:, ::PIECE_HOP]
        rows = np.full(len(windows.pieces) + 1, len(self.places))
        rows[self.places] = np.arange(len(self.places))
        self.rows = rows[(windows.starts[:, None] + PIECE_HOP // 2) // PIECE_HOP + np.arange(local.shape[1])]
        self.shares = local / local.sum(2, keepdims=True).clip(min=1e-6)

    def first_owners(self, fewest: int) -> np.ndarray:
        voices, alone = self.windows.voices.reshape(self.windows.alone.size, -1), self.windows.alone.ravel()
        heard = _spread_over(np.flatnonzero(alone >= LEAST_VOICE_FRAMES), MOST_VOICES)
        if not len(heard):
            return np.zeros(len(self.places), int)
        labels = cluster_voices(voices[heard], heard // self.windows.alone.shape[1], fewest)
        return _nearest_cluster(self.embeddings, (voices * alone[:, None])[heard], labels)

    def split(self, owners: np.ndarray, fewest: int) -> np.ndarray:
        """Halve the largest cluster along its main axis, until there are enough."""
        while owners.max() + 1 < min(fewest, len(owners)):
            largest = np.flatnonzero(owners == np.bincount(owners).argmax())
            centred = self.embeddings[largest] - self.embeddings[largest].mean(0)
            order = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]).argsort()
            owners[largest[order[: len(order) // 2]]] = owners.max() + 1
        return owners

    def means(self, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's mean embedding, and its seconds of speech."""
        members = self._members(owners)[:-1]
        return members.T @ self.embeddings / members.sum(0)[:, None], members.sum(0)

    def refine(self, owners: np.ndarray, fewest: int) -> np.ndarray:
        """Give each piece to the cluster that it fits best, dropping those that are too small to be a speaker."""
        for _ in range(2):
            means, seconds = self.means(owners)
            kept = seconds >= min(LEAST_SECONDS, seconds.max())
            moved = _numbered(_fits(self.embeddings, means[kept], seconds[kept]).argmax(1))
            if fewest == 1 or (np.bincount(moved, self.seconds) >= LEAST_SECONDS).sum() >= min(fewest, kept.sum()):
                owners = moved
        return owners

    def distances(self, owners: np.ndarray, chance_seconds: float) -> np.ndarray:
        """Between clusters: that of their means, squared, less what chance would give, and then two more opinions."""
        means, seconds = self.means(owners)
        products = means @ means.T
        squares = products.diagonal()
        rarities = (1 / seconds[:, None] + 1 / seconds) * ((seconds[:, None] + seconds) / SURE_SECONDS).clip(min=1)
        by_chance = chance_seconds * np.average(1 - squares, weights=seconds) * rarities
        distances = squares[:, None] + squares - 2 * products - by_chance

        # A lively voice has manners that lie as far apart as two people do, but they shade into each other.
        members, fits = self._members(owners), self.embeddings @ means.T
        leads = fits[np.arange(len(owners)), owners, None] - fits - (squares[:, None] - products)[owners]
        scatter = members[:-1].T @ leads**2
        clarity = distances / np.sqrt((scatter + scatter.T) / (seconds[:, None] + seconds) + 1e-4)
        distances += CLARITY_WEIGHT * (clarity.clip(0, CLARITY_MOST) - CLARITY_USUAL)

        # Of the pairs of their pieces that meet in a window, how many the EEND gives to two speakers.
        local = self.shares.transpose(0, 2, 1) @ members[self.rows]
        met, alike = local.sum(1).T @ local.sum(1), local.reshape(-1, len(means)).T @ local.reshape(-1, len(means))
        distances += EEND_WEIGHT * (met - alike - EEND_USUAL * met) / (met + EEND_DOUBT)
        np.fill_diagonal(distances, np.inf)
        return distances

    def _members(self, owners: np.ndarray) -> np.ndarray:
        """Pieces by clusters, in seconds. A last row of zeros stands for the pieces that have no speech."""
        members = np.zeros((len(owners) + 1, owners.max() + 1), np.float32)
        members[np.arange(len(owners)), owners] = self.seconds
        return members
