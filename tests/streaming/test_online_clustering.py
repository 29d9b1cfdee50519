import numpy as np

from crossdiar.clustering.online import free_labels, keep_labels, worth_keeping
from crossdiar.core.turns import Turn
from crossdiar.pipeline.stream_names import StreamNames


def test_clusters_in_any_order_get_back_the_labels_that_were_given():
    rng = np.random.default_rng(0)
    for _ in range(20):
        labels, speakers = rng.permutation(9)[:4], np.arange(80) % 4
        given = np.where(rng.random(80) < 0.2, rng.choice(labels, 80), labels[speakers])
        assert (keep_labels(rng.permutation(4)[speakers], given, np.ones(80), 9) == labels[speakers]).all()


def test_the_smaller_half_of_a_split_takes_no_absent_speakers_label():
    clusters, given = np.array([0, 0, 0, 0, 1]), np.array([1, 1, 0, 1, 1])
    assert keep_labels(clusters, given, np.full(5, 10.0), 5).tolist() == [1, 1, 1, 1, 2]


def test_a_stray_label_is_used_again_before_a_new_one_and_a_real_one_last():
    assert free_labels(np.array([0, 0, 0]), np.array([0, 1, 2]), np.array([9.0, 9, 1]), 4).tolist() == [2, 3, 1]


def test_the_most_talkative_forget_their_oldest_chunks():
    labels = np.array([1, 1, 0, 0, 0, 0, 2, 0])
    assert np.flatnonzero(worth_keeping(labels, labels, 5)).tolist() == [0, 1, 5, 6, 7]


def test_a_new_trackers_labels_take_over_the_names_within_the_count():
    names = StreamNames(most=2)
    named = names([Turn(0, 1, "0"), Turn(1, 2, "1")], None, None)
    names.hand_over(named, [Turn(0.9, 2, "0")])
    assert names([Turn(2, 3, "0"), Turn(3, 4, "1")], None, None) == [Turn(2, 3, "speaker2"), Turn(3, 4, "speaker1")]
