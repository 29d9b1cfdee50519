"""From windows, each with speakers of its own, to the speakers of a whole recording.

The windows' speakers are clustered first, with two from one window kept apart. That gives too many clusters, on purpose.
They are then refined on short pieces of the recording, which mends the windows where the EEND mixed two voices up, and
merged until those that remain are far enough apart.
"""

import numpy as np

from crossdiar.config.diarization import LinkingConfig
from crossdiar.inference.windows import PIECE_HOP, Windows, taper
from crossdiar.scoring.cosine import unit

P = dict(seed=0.25, t1=2.0, lam=0.0, prior=0.4, ev=3.0, least=3, alone=10, cap=1e9, vote=0.0, it=2, extra=0, mode=0, ward=0)
MOST_VOICES, MOST_CLUSTERS = 3000, 100
_APART = 1e3  # a distance that no average can bring under the threshold


def talkers(windows: Windows) -> np.ndarray:
    """How many people talk in each frame. The EEND is far surer of this than of who they are."""
    return _overlaid(windows, windows.posteriors.sum(2, keepdims=True))[:, 0]


def link(windows, config: LinkingConfig, num_speakers=None, max_speakers=None) -> np.ndarray:
    count = talkers(windows)
    pieces = _Pieces(windows, count)
    owners = pieces.refine(_seeds(windows, pieces, num_speakers), num_speakers or 1)
    while (clusters := owners.max() + 1) > (num_speakers or 1):
        margins = pieces.separations(owners) - config.distance
        first, second = np.unravel_index(margins.argmin(), margins.shape)
        if margins[first, second] > 0 and clusters <= (num_speakers or max_speakers or clusters):
            break
        owners = pieces.refine(np.where(owners == second, first, owners), num_speakers or 1)
    scores = pieces.embeddings @ unit(pieces.means(owners)[0]).T
    times = np.arange(len(count)) + 0.5
    scores = np.stack([np.interp(times, PIECE_HOP * np.arange(len(scores)), own) for own in scores.T], axis=1)
    if P["vote"]:
        W, T, K = windows.posteriors.shape
        soft = np.exp(20 * (scores - scores.max(1, keepdims=True))); soft /= soft.sum(1, keepdims=True)
        sp = windows.posteriors / windows.posteriors.sum(2, keepdims=True).clip(min=1e-6)
        m = (windows.posteriors).transpose(0, 2, 1) @ soft[windows.starts[:, None] + np.arange(T)]
        m /= m.sum(2, keepdims=True) + 1
        scores = scores + P["vote"] * _overlaid(windows, sp @ m)
    ranks = (-scores).argsort(1).argsort(1)
    return (count[:, None] - ranks).clip(0, 1).astype(np.float32)


def _overlaid(windows, values):
    frames = values.shape[1]
    weights = taper(frames)[:, None]
    sums, totals = np.zeros((windows.frames, values.shape[2]), np.float32), np.zeros((windows.frames, 1), np.float32)
    for start, own in zip(windows.starts, values, strict=True):
        sums[start : start + frames] += weights * own
        totals[start : start + frames] += weights
    return sums / totals


def _seeds(windows, pieces, fewest):
    from scipy.cluster.hierarchy import fcluster, linkage

    if P["ward"]:
        idx = np.flatnonzero(pieces.weights > 0.3)[::2]
        if len(idx) < 3: return np.zeros(len(pieces.embeddings), int)
        lab = fcluster(linkage(pieces.embeddings[idx], "ward"), int(np.clip(len(idx) // 4, 2, 12)), "maxclust") - 1
        return (pieces.embeddings @ unit(np.eye(lab.max() + 1)[lab].T @ pieces.embeddings[idx]).T).argmax(1)
    rows, columns = np.nonzero(windows.alone >= P["alone"])
    if len(rows) < 2:
        return np.zeros(len(pieces.embeddings), int)
    voices = windows.voices[rows, columns]
    distances = np.where(rows[:, None] == rows, _APART, (1 - voices @ voices.T).clip(min=0))
    tree = linkage(distances[np.triu_indices(len(rows), 1)], "average")
    labels = fcluster(tree, P["seed"], "distance") - 1
    centres = unit(np.eye(labels.max() + 1)[labels].T @ (voices * windows.alone[rows, columns][:, None]))
    return (pieces.embeddings @ centres.T.astype(np.float32)).argmax(1)


class _Pieces:
    def __init__(self, windows, count):
        self.embeddings = windows.pieces
        solo = np.pad((count > 0.5) * (2 - count).clip(0, 1), (PIECE_HOP // 2, PIECE_HOP * len(self.embeddings)))
        self.weights = (solo[: PIECE_HOP * len(self.embeddings)].reshape(-1, PIECE_HOP).sum(1) / 10 + 1e-6).astype("f4")
        frames = windows.posteriors.shape[1] // PIECE_HOP
        local = windows.posteriors[:, : frames * PIECE_HOP].reshape(len(windows.starts), frames, PIECE_HOP, -1)
        local = windows.posteriors[:, ::PIECE_HOP]
        self.local = local / local.sum(2, keepdims=True).clip(min=1e-6)
        self.places = (windows.starts[:, None] + PIECE_HOP // 2) // PIECE_HOP + np.arange(local.shape[1])

    def _members(self, owners):
        return np.eye(owners.max() + 1, dtype="f4")[owners] * self.weights[:, None]

    def means(self, owners):
        members = self._members(owners)
        seconds = members.sum(0) + 1e-9
        return members.T @ self.embeddings / seconds[:, None], seconds

    def refine(self, owners, fewest):
        for _ in range(P["it"]):
            means, seconds = self.means(owners)
            kept = seconds >= min(P["least"] / 2, np.sort(seconds)[-fewest:][0])
            owners = (self.embeddings @ unit(means[kept]).T).argmax(1)
        return np.unique(owners, return_inverse=True)[1]

    def separations(self, owners):
        means, seconds = self.means(owners)
        products = means @ means.T
        lengths = np.diag(products)
        spread = np.average(1 - lengths, weights=seconds)
        inv = 1 / seconds.clip(max=P["cap"])
        distances = lengths[:, None] + lengths - 2 * products
        if P["mode"] == 1: distances = 2 - 2 * products / np.sqrt(lengths[:, None] * lengths)
        distances = distances - P["t1"] * spread * (inv[:, None] + inv)
        if P["mode"] == 2: distances = distances / spread * 0.4
        if P["lam"]:
            m = self._members(owners)[self.places].transpose(0, 2, 1) @ self.local
            same = np.einsum("wak,wbk->ab", m, m); t = m.sum(2); both = t.T @ t
            distances = distances + P["lam"] * ((both - same) - P["prior"] * both) / (both + P["ev"])
        return distances + np.diag(np.full(len(means), np.inf))
