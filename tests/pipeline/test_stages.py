"""Windows, linking and results, apart from any trained network."""

import numpy as np
import pytest
import torch

from crossdiar.config import DecodingConfig, FeatureConfig
from crossdiar.config.diarization import LinkingConfig
from crossdiar.core.turns import Turn
from crossdiar.data.fbank import Fbank
from crossdiar.pipeline.decoding import decode
from crossdiar.pipeline.linking import cluster_voices, link
from crossdiar.pipeline.windows import PIECE_HOP, Windows, cut_windows
from crossdiar.scoring.cosine import unit


def in_blocks(rng, values):
    return np.split(values, np.sort(rng.integers(len(values) + 1, size=5)))


@pytest.mark.parametrize("samples", [0, 39, 41, 5000, 131_073, 400_001])
def test_features_do_not_depend_on_how_the_audio_arrives(samples):
    rng, fbank = np.random.default_rng(samples), Fbank(FeatureConfig())
    audio = rng.normal(0, 0.1, samples).astype(np.float32)
    found = torch.cat([torch.zeros(0, 80), *fbank.of_blocks(in_blocks(rng, audio))])
    assert len(found) == fbank.frame_count(samples)
    if len(found):
        padded = np.pad(audio, (fbank.margin, fbank.length), "symmetric")[: fbank.samples_needed(len(found))]
        torch.testing.assert_close(found, fbank(torch.from_numpy(padded)[None])[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("hop", [3, 7, 12])
@pytest.mark.parametrize("frames", [0, 1, 119, 120, 121, 190, 240, 777])
def test_windows_cover_the_recording_and_hold_the_frames_that_they_claim(frames, hop):
    blocks = in_blocks(np.random.default_rng(frames), np.arange(frames)[:, None])
    covered = set()
    for start, features in cut_windows(map(torch.from_numpy, blocks), 12, hop):
        assert len(features) == min(120, -(-frames // 10) * 10)
        assert (
            features[:, 0].tolist() == np.arange(10 * start, 10 * start + len(features)).clip(max=frames - 1).tolist()
        )
        covered |= {*features[:, 0].tolist()}
    assert covered == set(range(frames))


def windows_of(rng, owners, confused=False):
    """As a network would hear turns of these owners: with its own order of speakers in each window."""
    voices = unit(rng.normal(size=(owners.max() + 1, 32)))
    starts = np.arange(0, len(owners) - 119, 60)
    posteriors = np.zeros((len(starts), 120, 3), np.float32)
    for window, start in zip(posteriors, starts, strict=True):
        local = rng.permutation(3)[np.unique(owners[start : start + 120], return_inverse=True)[1] % 3]
        window[np.arange(120), local * (not confused or rng.random() < 0.5)] = 1
    heard = voices[owners[starts[:, None] + np.arange(120)]]
    pieces = voices[np.append(owners, owners[-1])[::PIECE_HOP]]
    pieces = unit(pieces + rng.normal(0, 0.08, pieces.shape)).astype(np.float32)
    return Windows(starts, posteriors, unit(posteriors.transpose(0, 2, 1) @ heard), posteriors.sum(1), pieces)


@pytest.mark.parametrize("confused", [False, True], ids=["a sure EEND", "one that lumps voices in half its windows"])
@pytest.mark.parametrize("speakers", [1, 2, 5, 12])
def test_linking_finds_more_speakers_than_a_window_has(speakers, confused):
    rng = np.random.default_rng(speakers)
    owners = np.repeat(rng.permutation(np.arange(10 * speakers + 2) % speakers), 60)
    posteriors = link(windows_of(rng, owners, confused), LinkingConfig())
    found = posteriors.argmax(1)
    assert posteriors.shape == (len(owners), speakers)
    assert sum(np.bincount(found[owners == own]).max() for own in range(speakers)) > 0.93 * len(owners)


def test_two_speakers_of_one_window_are_kept_apart_however_alike():
    voices = np.ones((4, 8)) / 8**0.5
    labels = cluster_voices(voices, windows=np.array([0, 0, 1, 2]), fewest=1)
    assert labels[0] != labels[1] and len(set(labels)) == 2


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
