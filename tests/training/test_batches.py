import numpy as np
import pytest
import torch

from crossdiar.config import AdaptationConfig, SpecAugmentConfig
from crossdiar.core.turns import Turn
from crossdiar.data.audio import write_audio
from crossdiar.data.fbank import Fbank
from crossdiar.data.rttm import write_rttm
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.rendering import mix
from crossdiar.training.batches import SOURCE, TARGET, Batches, Stream, make_part
from crossdiar.training.corpora import Chunk, open_corpus, with_features
from crossdiar.training.runs import adaptation_streams
from toys import RATE, hum, untrained


def test_labels_and_outputs_line_up_at_every_length(toy, tmp_path):
    turns = {}
    for extra in range(11):
        samples = np.concatenate([np.zeros(RATE), hum(200, 1), np.zeros(RATE + 80 * extra)])
        write_audio(tmp_path / "data" / f"r{extra:02d}.wav", samples, RATE)
        turns[f"r{extra:02d}"] = [Turn(1, 2, "A")]
    write_rttm(tmp_path / "data" / "ref.rttm", turns)
    stream = Stream(open_corpus(tmp_path / "data", toy.config().features, tmp_path / "features"), TARGET, 1, 500, 0)
    network, _ = untrained()
    for extra in range(11):
        part = make_part(stream, [stream.chunk(extra)], 2)
        assert network(part.inputs, part.lengths).shape == part.labels.shape
        alone = network(part.inputs[:, : 300 + extra])
        assert (
            part.weights.sum() == alone.shape[1] - (0 < extra <= 5) == 30 + (extra > 5)
        )  # a frame counts by its middle
        loud = part.inputs[0].amax(1).view(-1, 10).median(1).values > 10
        assert torch.equal(part.labels[0, :, 0].bool(), loud)


def test_chunks_rendered_on_the_fly_equal_the_stored_features_and_labels(toy, tmp_path):
    config = toy.config("simulation.reverb_probability=0")
    plan_mixtures(tmp_path / "plans", "m", 4, config.simulation, toy.banks)
    paths = tmp_path / "plans", with_features(tmp_path / "plans", config.features, tmp_path / "features")
    streams = [Stream(open_corpus(path, config.features, tmp_path), SOURCE, 1, 20, 0) for path in paths]
    live, stored = (make_part(stream, [Chunk(index, 7, 20) for index in range(4)], 2) for stream in streams)
    features = Fbank(config.features)(mix(live.inputs, torch.device("cpu")))
    torch.testing.assert_close(features, stored.inputs, atol=2e-3, rtol=0)
    assert live.labels.any()
    for a, b in zip(live.labels, stored.labels, strict=True):
        assert torch.equal(a, b) or torch.equal(a, b.flip(1))


def test_only_labelled_regions_of_labelled_recordings_count(toy, tmp_path):
    for name in "ab":
        write_audio(tmp_path / "data" / f"{name}.wav", hum(200, 4), RATE)
    write_rttm(tmp_path / "data" / "ref.rttm", {"a": [Turn(0, 4, "A")]})
    (tmp_path / "data" / "ref.uem").write_text("a 1 1 3\n")
    for use_labels, expected in (True, list(range(10, 30))), (False, []):
        corpus = open_corpus(tmp_path / "data", toy.config().features, tmp_path / "features", use_labels)
        part = make_part(Stream(corpus, TARGET, 1, 40, 0), [Chunk(0, 0, 40), Chunk(1, 0, 40)], 2)
        assert part.weights.flatten().nonzero().flatten().tolist() == expected
        assert bool(part.labels.any()) == corpus.has_labels == use_labels


@pytest.fixture
def stream(toy, tmp_path):
    return Stream(open_corpus(toy.plans, toy.config().features, tmp_path), SOURCE, 6, 20, 0)


def test_each_epoch_visits_every_chunk_in_a_new_order(stream):
    epochs = [[stream.draw(epoch * len(stream) + place)[0] for place in range(len(stream))] for epoch in range(2)]
    recordings = [[chunk.recording for chunk in chunks] for chunks in epochs]
    assert recordings[0] != recordings[1]
    assert sorted(recordings[0]) == sorted(recordings[1]) == [stream.chunk(n).recording for n in range(len(stream))]
    assert all(10 * (start + frames) <= stream.corpus.fbank_frames[index] for index, start, frames in epochs[0])


@pytest.mark.parametrize(
    ("equal_exposure", "share", "sizes"),
    [(True, 0.5, [6, 6]), (True, 0.75, [2, 6]), (True, 0.99, [1, 6]), (False, 0.5, [3, 3]), (False, 0.99, [1, 5])],
)
def test_with_equal_exposure_dann_has_fine_tunings_chunks(stream, equal_exposure, share, sizes):
    settings = AdaptationConfig(batch_size=6, chunk_seconds=2, equal_exposure=equal_exposure, target_share=share)
    finetuning, dann = (
        Batches(adaptation_streams([stream.corpus], source, settings), 2, 80, settings.spec_augment, 6)[3]
        for source in (None, stream.corpus)
    )
    assert [(part.domain, len(part.labels)) for part in dann] == list(zip((SOURCE, TARGET), sizes, strict=True))
    assert torch.equal(dann[1].labels, finetuning[0].labels) == equal_exposure


def test_spec_augment_hides_bounded_stripes(stream):
    augment = SpecAugmentConfig(frequency_masks=2, frequency_bins=8, time_masks=1, time_frames=30)
    (part,) = Batches([stream], 2, 80, augment, pass_chunks=6)[0]
    frames, bins = ((mask == 0).sum(1) for mask in part.masks)
    assert 0 < frames.max() <= 30 and 0 < bins.max() <= 16
    assert len(part.masks[1].unique(dim=0)) > 1
