"""The stages one by one, apart from any trained network."""

import numpy as np
import pytest

from crossdiar.clustering.agglomerative import average_linkage
from crossdiar.clustering.labels import SpeakerCount
from crossdiar.config import DecodingConfig, FeatureConfig
from crossdiar.config.diarization import LinkingConfig
from crossdiar.core.activity import Activity
from crossdiar.core.turns import Turn
from crossdiar.core.vectors import unit
from crossdiar.data.fbank import Fbank
from crossdiar.pipeline.binarization import binarize
from crossdiar.pipeline.chunks import cut_chunks
from crossdiar.pipeline.clustering import cluster
from crossdiar.pipeline.reconstruction import reconstruct
from crossdiar.pipeline.segmentation import Segmentation
from crossdiar.pipeline.windows import Windows, cut_blocks


def in_blocks(rng, values):
    return np.split(values, np.sort(rng.integers(len(values) + 1, size=5)))


@pytest.mark.parametrize("samples", [0, 39, 41, 5000, 131_073, 400_001])
def test_features_do_not_depend_on_how_the_audio_arrives(samples):
    rng, fbank = np.random.default_rng(samples), Fbank(FeatureConfig())
    audio = rng.normal(0, 0.1, samples).astype(np.float32)
    found = fbank.of_parts(in_blocks(rng, audio))
    assert len(found) == fbank.frame_count(samples)
    if len(found):
        padded = np.pad(audio, (fbank.margin, fbank.length), "symmetric")[: fbank.samples_needed(len(found))]
        np.testing.assert_allclose(found, fbank(padded[None])[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("hop", [3, 7, 12])
@pytest.mark.parametrize("samples", [0, 1, 119, 120, 121, 190, 240, 777])
def test_windows_hold_the_samples_that_they_claim_and_their_kept_parts_tile_the_recording(samples, hop, batch):
    parts, frames, kept = in_blocks(np.random.default_rng(samples), np.arange(samples)), -(-samples // 10), []
    for block in cut_blocks(parts, 100, 10, 12, hop, batch):
        starts = block.windows.starts
        assert block.windows.frames == min(12, frames)
        assert block.signal.tolist() == list(range(10 * starts[0], min(10 * (starts[-1] + 12), samples)))
        for start, (first, end) in zip(starts, block.windows.kept, strict=True):
            assert start <= first <= end <= start + block.windows.frames
            kept += range(first, end)
    assert kept == list(range(frames))


def segmentation_of(rng, truth, confused=False):
    """As a segmenter would give it for who talks in each frame, (frames, speakers): in a new order for each window."""
    (block,) = cut_blocks([np.zeros(len(truth))], 10, 10, 100, 50, 10_000)
    activity = np.zeros((len(block.windows.starts), block.windows.frames, 3), np.float32)
    for window, start in zip(activity, block.windows.starts, strict=True):
        inside, lumped = truth[start : start + 100], confused and rng.random() < 0.5
        for number, own in enumerate(inside.T[rng.permutation(np.flatnonzero(inside.any(0)))]):
            window[own, 0 if lumped else number % 3] = 1
    return Segmentation(block.windows, activity)


def diarized(rng, truth, confused=False, likeness=0.3, count=SpeakerCount(), method="refined"):  # noqa: B008
    """Each chunk's embedding is the mean of the voices under it, with noise. `likeness` is two voices' cosine."""
    voices = unit(likeness**0.5 * unit(rng.normal(size=192)) + (1 - likeness) ** 0.5 * unit(rng.normal(size=(99, 192))))
    segmentation = segmentation_of(rng, truth, confused)
    chunks, times = cut_chunks(segmentation, 100)
    embeddings = unit(truth[(10 * times).astype(int)].mean(1) @ voices[: truth.shape[1]])
    embeddings = unit(embeddings + 0.9 * unit(rng.normal(size=embeddings.shape))).astype(np.float32)
    config = LinkingConfig(method=method, distance=0.9 if method == "agglomerative" else 0.16)
    return reconstruct(segmentation, chunks, cluster(segmentation, chunks, embeddings, config, count)).values > 0.5


def taking_turns(rng, speakers, turns_each=6):
    order = np.repeat(rng.permutation(np.arange(turns_each * speakers) % speakers), 60)
    return (order[:, None] == np.arange(speakers)) & (np.arange(len(order)) % 60 < 55)[:, None]


def share_right(truth, found):
    return (truth.T @ found.astype(int)).max(1).sum() / truth.sum()


@pytest.mark.parametrize("confused", [False, True], ids=["a sure segmenter", "one that lumps half its windows"])
@pytest.mark.parametrize("speakers", [1, 2, 5, 12, 40])
def test_clustering_finds_more_speakers_than_a_window_has(speakers, confused):
    truth = taking_turns(rng := np.random.default_rng(speakers), speakers)
    found = diarized(rng, truth, confused)
    assert found.shape == truth.shape and share_right(truth, found) > 0.97


@pytest.mark.parametrize("method", ["agglomerative", "spectral"])
def test_the_other_methods_find_clear_speakers_too(method):
    truth = taking_turns(rng := np.random.default_rng(0), 4)
    found = diarized(rng, truth, method=method)
    assert found.shape == truth.shape and share_right(truth, found) > 0.97


@pytest.mark.parametrize("method", ["refined", "agglomerative", "spectral"])
@pytest.mark.parametrize(("count", "expected"), [((1, 1), 1), ((1, 2), 2), ((5, 5), 5), ((4, 200), 4), ((2, 6), 3)])
def test_limits_on_the_count_are_kept(method, count, expected):
    truth = taking_turns(rng := np.random.default_rng(0), 3)
    speakers = diarized(rng, truth, count=SpeakerCount(*count), method=method).any(0).sum()
    assert count[0] <= speakers <= count[1] and (speakers == expected or method == "spectral")


def test_like_voices_are_two_if_they_converse_and_one_if_they_never_meet():
    conversation = taking_turns(rng := np.random.default_rng(0), 2, 12)
    one_after_the_other = conversation[np.argsort(np.repeat(conversation[::60, 1], 60), kind="stable")]
    assert [diarized(rng, truth, likeness=0.84).shape[1] for truth in (conversation, one_after_the_other)] == [2, 1]


def test_a_speaker_of_three_seconds_is_found_and_so_is_an_overlap():
    truth = np.pad(taking_turns(rng := np.random.default_rng(0), 2, 10), ((0, 0), (0, 1)))
    truth[300:360], truth[300:330, 2], truth[620:640, :2] = False, True, True
    found = diarized(rng, truth)
    assert found.shape == truth.shape and found[300:330].all(0).sum() == 1 and (found[620:640].sum(1) == 2).all()


def test_a_chunk_is_embedded_from_the_speech_that_its_segment_has_alone():
    activity = np.zeros((1, 100, 3), np.float32)
    activity[0, 10:40, 0] = activity[0, 30:38, 1] = activity[0, 60:66, 0] = 1
    chunks, times = cut_chunks(Segmentation(Windows.whole(100, 10), activity), 100)
    assert np.column_stack(chunks[1:4]).tolist() == [[0, 10, 25], [0, 25, 40], [1, 30, 38], [0, 60, 66]]
    frames = [set((10 * own).astype(int).tolist()) for own in times]
    assert frames == [{*range(10, 25)}, {*range(17, 30), 38, 39}, {*range(30, 38)}, {*range(60, 66)}]
    assert chunks.alone == pytest.approx([1.5, 0.7, 0, 0.6]) and chunks.clean == pytest.approx([1, 1, 0, 0.4])


def test_two_items_of_one_group_are_kept_apart_however_alike():
    labels = average_linkage(np.ones((4, 8)) / 8**0.5, SpeakerCount(), 0.2, groups=np.array([0, 0, 1, 2]))
    assert labels[0] != labels[1] and len(set(labels)) == 2


def decode(posteriors, seconds, config, **options):
    return binarize(Activity(posteriors, 10), seconds, config, **options)


def as_posteriors(*speakers):
    return np.array([[0.9 if mark == "#" else 0.1 for mark in marks] for marks in speakers]).T


def test_binarization_filters_bridges_clips_and_numbers_speakers_by_their_entry():
    marks = as_posteriors("..........###...####", "####.###...#........", "....................")
    expected = [Turn(0, 0.8, "speaker1"), Turn(1, 1.3, "speaker2"), Turn(1.6, 1.93, "speaker2")]
    assert decode(marks, 1.93, DecodingConfig(median_frames=3)) == expected
    assert decode(marks, 1.93, DecodingConfig(median_frames=3, bridge_seconds=0.3))[1:] == [Turn(1, 1.93, "speaker2")]
    assert {turn.speaker for turn in decode(marks, 2, DecodingConfig(median_frames=3), max_speakers=1)} == {"speaker1"}
    assert len(decode(marks, 2, DecodingConfig(median_frames=3), max_speakers=1)) == 3


def test_a_pause_in_which_another_talks_is_not_bridged():
    marks = as_posteriors("###.....###..###", "....###.........")
    result = decode(marks, 1.6, DecodingConfig(median_frames=1, bridge_seconds=1))
    assert result == [Turn(0, 0.3, "speaker1"), Turn(0.4, 0.7, "speaker2"), Turn(0.8, 1.6, "speaker1")]


def test_posteriors_have_rows_of_100_ms_whatever_the_frame_rate():
    values = np.repeat([[0.0], [1.0], [0.25]], 64, axis=0)[:180]
    result = binarize(Activity(values, 64), 2.8, DecodingConfig(median_frames=1))
    assert result == result.exclusive() == [Turn(1, 2, "speaker1")]
    assert result.posteriors[:, 0].tolist() == [0] * 10 + [1] * 10 + [0.25] * 8


def test_an_overlap_goes_to_the_likelier_speaker_in_the_exclusive_view():
    posteriors = np.array([[0.9] * 6 + [0.6] * 2 + [0] * 4, [0] * 4 + [0.7] * 7 + [0]]).T
    result = decode(posteriors[:, ::-1], 1.2, DecodingConfig(median_frames=1))
    assert result == [Turn(0, 0.8, "speaker1"), Turn(0.4, 1.1, "speaker2")]
    assert result.exclusive() == [Turn(0, 0.6, "speaker1"), Turn(0.6, 1.1, "speaker2")]
    assert [result.confidence(turn) for turn in result] == pytest.approx([0.825, 0.7])


def test_short_turns_are_dropped_after_short_gaps_are_bridged():
    posteriors = np.array([[1, 1, 0, 1, 1, 0, 0, 0, 1, 1], [0, 0, 0, 0, 0, 1, 1, 0, 0, 0]]).T
    result = decode(posteriors, 1, DecodingConfig(median_frames=1, bridge_seconds=0.1, min_speech_seconds=0.3))
    assert result == [Turn(0, 0.5, "speaker1")] and result.posteriors.shape == (10, 1)
