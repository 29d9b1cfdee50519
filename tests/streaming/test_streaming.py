"""The Python object: what it may depend on, and that speakers keep their labels."""

import numpy as np
import pytest
import soxr

from crossdiar import Diarizer, StreamingDiarizer
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.audio import to_int16, write_audio
from crossdiar.data.labels import speakers_in
from crossdiar.models.choice import open_model
from crossdiar.pipeline import memory
from crossdiar.pipeline.domains import signature_of
from crossdiar.scoring.der import diarization_errors
from crossdiar.speakers.enrolment import Enrolment
from talks import talk
from toys import RATE


@pytest.fixture(scope="module")
def included():
    return Diarizer.load("included", "cpu")


@pytest.fixture(scope="module")
def eend():
    model = open_model("included")
    return Diarizer(model._replace(config=model.config.model_copy(update={"linking": None}), embedding=None), "cpu")


def streamed(diarizer, samples, cuts=(), rate=RATE, **options):
    stream = StreamingDiarizer(diarizer, rate, **options)
    return [turn for block in np.split(samples, cuts) for turn in stream.push(block)] + stream.flush()


def der(reference, turns):
    errors = diarization_errors({"talk": reference}, {"talk": turns}, collar=0.25)["talk"]
    return errors.percent(errors.miss + errors.false_alarm + errors.confusion)


def main_speaker(turns, during):
    seconds = {}
    for start, end, speaker in turns:
        seconds[speaker] = seconds.get(speaker, 0) + max(min(end, during.end) - max(start, during.start), 0)
    return max(seconds, key=seconds.get)


@pytest.mark.parametrize(
    ("model", "rate", "latency"), [("included", RATE, 2), ("included", 11025, 0.7), ("eend", RATE, 3)]
)
def test_the_result_does_not_depend_on_the_block_size(request, model, rate, latency):
    diarizer, rng = request.getfixturevalue(model), np.random.default_rng(0)
    samples = to_int16(soxr.resample(talk("AB").samples, RATE, rate))
    whole = streamed(diarizer, samples, rate=rate, latency=latency)
    assert len(speakers_in(whole)) > 1
    cuts = np.sort([*range(3), 2, *rng.integers(len(samples), size=300)])
    assert streamed(diarizer, samples, cuts, rate, latency=latency) == whole

    stream, data = StreamingDiarizer(diarizer, rate, latency), samples.astype("<i2").tobytes()
    in_mid_sample = [turn for first in range(0, len(data), 777) for turn in stream.push(data[first : first + 777])]
    assert in_mid_sample + stream.flush() == whole


def assert_causal(diarizer, latency, moments):
    samples, other = talk("ABA").samples[: round((max(moments) + 3) * RATE)], talk("CD").samples
    usual = streamed(diarizer, samples, latency=latency)
    for seconds in moments:
        stream, cut = StreamingDiarizer(diarizer, RATE, latency), round(seconds * RATE)
        at_once = stream.push(samples[:cut])
        changed = streamed(diarizer, np.append(samples[:cut], other[RATE : 3 * RATE]), latency=latency)

        def early(turns, limit=seconds - latency):
            return sorted(turn._replace(end=min(turn.end, limit)) for turn in turns if turn.start < limit - 1e-6)

        assert early(usual) and early(changed) == early(usual) == early(at_once)
        assert changed != usual


@pytest.mark.parametrize(("model", "latency"), [("included", 0.5), ("included", 2), ("included", 10), ("eend", 2)])
def test_later_audio_changes_nothing_before_the_latency_and_turns_come_by_then(request, model, latency):
    assert_causal(request.getfixturevalue(model), latency, latency + np.array([1.99, 4.35]))


def test_the_large_model_on_its_own_clock(large):
    diarizer = Diarizer.load("large", "cpu")
    assert_causal(diarizer, 2, [4.99])
    turns = streamed(diarizer, (conversation := talk("AB")).samples)
    assert der(conversation.turns, turns) < 15 and len(speakers_in(turns)) == 2


@pytest.mark.parametrize("model", ["included", "eend"])
def test_a_conversation_is_diarized_in_parts(request, model):
    turns = streamed(request.getfixturevalue(model), (conversation := talk("ABABBAAB")).samples)
    assert der(conversation.turns, turns) < 15 and turns[0].speaker == "speaker1"
    assert max(turn.end - turn.start for turn in turns) < 1.001


def test_a_speaker_keeps_a_label_through_silence_and_a_full_memory(included, monkeypatch):
    monkeypatch.setattr(memory, "MOST_CHUNKS", 20)
    before, after = talk("ABAB" + "B" * 8), talk("AB", seed=1)
    stream = StreamingDiarizer(included, RATE, 4)
    turns = stream.push(np.concatenate([before.samples, np.zeros(60 * RATE, "f4"), after.samples])) + stream.flush()
    shift = len(before.samples) / RATE + 60
    first = [main_speaker(turns, turn) for turn in before.turns[2:4]]
    last = [main_speaker(turns, Turn(start + shift, end + shift, "")) for start, end, _ in after.turns]
    assert first == last and len(set(first)) == 2
    assert not [turn for turn in turns if shift - 59 < turn.start < shift - 1]
    kept = stream._window.tracker._memory
    assert len(kept.labels) == 20 and len(kept._windows) < 10


@pytest.mark.parametrize("model", ["included", "eend"])
@pytest.mark.parametrize("option", ["max_speakers", "num_speakers"])
def test_a_count_limits_the_labels_and_loses_no_speech(request, model, option):
    diarizer, conversation = request.getfixturevalue(model), talk("AB")
    turns = streamed(diarizer, conversation.samples, **{option: 1})
    assert {turn.speaker for turn in turns} == {"speaker1"}
    assert der([turn._replace(speaker="all") for turn in conversation.turns], turns) < 10


def test_enrolled_people_get_their_names(included, tmp_path):
    write_audio(tmp_path / "Anna Lee.wav", talk("AAA", seed=2).samples, RATE)
    turns = streamed(included, (conversation := talk("ABAB")).samples, speakers=Enrolment(tmp_path))
    assert [main_speaker(turns, turn) for turn in conversation.turns] == ["Anna Lee", "speaker1"] * 2


def test_labels_outlast_the_choice_of_a_domain(tmp_path):
    conversation, model = talk("ABBABA"), open_model("included")
    write_audio(tmp_path / "opening.wav", conversation.samples[: 15 * RATE], RATE)
    signature = signature_of([tmp_path / "opening.wav"], model.config.features)
    domain = model._replace(config=model.config.model_copy(update={"signature": signature}))
    stream = StreamingDiarizer(Diarizer(model, "cpu", {"studio": domain}), RATE)
    turns = stream.push(conversation.samples) + stream.flush()
    assert stream.domain == "studio"
    assert turns == streamed(Diarizer(model, "cpu"), conversation.samples)


def test_channels_are_mixed_down_without_cancelling(included):
    samples = talk("AB").samples
    assert streamed(included, np.stack([samples, -samples], axis=1), [1000]) == streamed(included, samples)


@pytest.mark.parametrize("model", ["included", "eend"])
@pytest.mark.parametrize("length", [0, 1, 900, RATE, 2 * RATE + 1])
def test_short_streams_end_cleanly(request, model, length):
    turns = streamed(request.getfixturevalue(model), talk("AB").samples[RATE:][:length])
    assert all(0 <= turn.start < turn.end <= length / RATE for turn in turns)
    assert turns or length < RATE


def test_bad_input_is_named(included):
    for options, cause in ({"latency": 0.4}, "latency"), ({"latency": np.nan}, "latency"), ({"sample_rate": 16}, "Hz"):
        with pytest.raises(CrossdiarError, match=cause):
            StreamingDiarizer(included, **{"sample_rate": RATE, **options})
    stream = StreamingDiarizer(included, RATE)
    for block, cause in (np.full(9, np.nan), "NaN"), (np.arange(9), "int64"), (np.zeros((1, 800)), "channels"):
        with pytest.raises(CrossdiarError, match=cause):
            stream.push(block)
    assert stream.flush() == stream.flush() == []
    with pytest.raises(CrossdiarError, match="flushed"):
        stream.push(np.zeros(9))
