"""Recordings that share a GPU's batches. The CPU stands in for it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import write_audio
from crossdiar.data.layouts import open_folder
from crossdiar.pipeline import batching
from crossdiar.pipeline.batching import SharedBatches
from crossdiar.pipeline.diarizer import Diarizer
from talks import talk
from toys import RATE


def test_those_who_wait_share_a_batch_if_their_shapes_agree():
    shapes, go_on = [], threading.Event()

    def double(items):
        shapes.append(tuple(items.shape))
        assert go_on.wait(60)
        return 2 * items

    shared, inputs = (
        SharedBatches(double, most=6),
        [torch.rand(size) for size in ((1, 4), (2, 4), (2, 5), (3, 4), (2, 4))],
    )
    with ThreadPoolExecutor(len(inputs)) as pool:
        results = []
        for number, items in enumerate(inputs):
            results.append(pool.submit(shared, items))
            while not shapes or len(shared._waiting) < number:
                go_on.wait(0.001)
        go_on.set()
    assert shapes == [(1, 4), (5, 4), (2, 5), (2, 4)]
    assert all(result.result().equal(2 * items) for result, items in zip(results, inputs, strict=True))


def test_a_folder_gives_the_same_results_in_order_and_names_its_bad_file(tmp_path, monkeypatch):
    for speakers in "ABAB", "CDCD", "ADDA":
        write_audio(tmp_path / f"{speakers}.wav", talk(speakers).samples, RATE)
    (tmp_path / "BAD.wav").write_text("no audio")
    folder = open_folder(tmp_path)

    def segmented():
        found = {}
        with pytest.raises(CrossdiarError, match="1 of 4 recordings could not be used:\n  BAD"):
            found.update(Diarizer.load("included", "cpu").segment_folder(folder, sorted(folder.audio)))
        return found

    alone = segmented()
    monkeypatch.setattr(batching, "likes_big_batches", lambda device: True)
    together = segmented()
    assert [*together] == [*alone] == ["ABAB", "ADDA", "CDCD"]
    for name, own in alone.items():
        np.testing.assert_allclose(together[name].segmentation.activity, own.segmentation.activity, atol=0.05)
        assert together[name].embeddings.shape == own.embeddings.shape
