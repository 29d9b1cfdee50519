"""Enrolled people, one label across recordings, and each speaker's audio."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from crossdiar import Enrolment, same_speakers
from crossdiar.clustering.across import link_recordings
from crossdiar.clustering.labels import SpeakerCount
from crossdiar.clustering.names import People, guided, name_clusters
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.vectors import unit
from crossdiar.data.audio import write_audio
from crossdiar.data.rttm import read_rttm
from talks import talk
from toys import RATE
from writing_support import crossdiar

VOICES = unit(np.random.default_rng(0).normal(size=(30, 192))).astype(np.float32)
PEOPLE = People(["ann", "bo", "cy"], VOICES[:3], np.full(3, 10))


def heard(people, noise=0.03, seed=1):
    return unit(VOICES[people] + np.random.default_rng(seed).normal(0, noise, (len(people), 192)))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, speakers, seed=0):
    write_audio(Path(path), talk(speakers, seed).samples, RATE)


def speakers_in(path):
    return {name: [turn.speaker for turn in turns] for name, turns in read_rttm(Path(path)).items()}


def test_a_channel_that_makes_everyone_alike_names_no_stranger():
    people, clusters = PEOPLE._replace(centroids=unit(VOICES[:3] + 2 * VOICES[9])), heard([0, 5]) + 2 * VOICES[9]
    assert (unit(clusters) @ people.centroids.T).min() > 0.7
    assert name_clusters(clusters, np.ones(2), people) == ["ann", None]


def test_one_voice_under_two_names_gets_neither():
    assert name_clusters(heard([0]), np.ones(1), PEOPLE._replace(centroids=VOICES[[0, 0, 1]])) == [None]


def test_enrolled_people_part_and_join_clusters_within_the_limits():
    truth, labels = np.repeat([0, 1, 2, 2, 7], 10), np.repeat([0, 0, 1, 2, 3], 10)

    def names(count):
        new, names = guided(heard(truth, 0.05), np.ones(50), labels, PEOPLE, count)
        assert count.fewest <= len(names) == new.max() + 1 <= count.most
        return [names[label] for label in new[::10]]

    assert names(SpeakerCount()) == ["ann", "bo", "cy", "cy", None]
    assert names(SpeakerCount(4, 4)).count("cy") == 1


def test_linking_finds_a_host_of_many_recordings_and_never_joins_within_one():
    rng = np.random.default_rng(0)
    casts = [[0, *rng.choice(np.arange(1, 30), rng.integers(3), replace=False)] for _ in range(100)]
    truth = np.concatenate(casts)
    labels = link_recordings([heard(cast, seed=seed) for seed, cast in enumerate(casts)], np.ones(len(truth), bool))
    assert np.array_equal(labels[:, None] == labels, truth[:, None] == truth)
    assert len({*link_recordings([heard([0, 0, 1, 2, 3, 4])], np.ones(6, bool))}) == 6


def test_enrolled_people_have_their_names_and_strangers_numbers(included):
    save("people/Zoe\u0308 Lee.flac", "BB", 1)
    save("people/speaker1/take.wav", "CC", 1)
    save("call.wav", "ABAB")
    assert crossdiar("diarize", "call.wav", "--speakers", "people", "-o", "out.rttm") == 0
    assert speakers_in("out.rttm") == {"call": ["speaker2", "Zoë_Lee"] * 2}
    assert included("call.wav", speakers=Enrolment("people")).enrolled == ["Zoë Lee"]


def test_a_channel_gets_its_speakers_name_and_is_split_alone():
    save("people/bo.wav", "BB", 1)
    sides = [talk(speakers).samples[: 9 * RATE] for speakers in ("AAA", "BBB")]
    soundfile.write(
        "call.wav", np.stack([np.append(sides[0], 0 * sides[1]), np.append(0 * sides[0], sides[1])], 1), RATE
    )
    assert crossdiar("diarize", "call.wav", "--channels-are-speakers", "--speakers", "people", "--split", "out") == 0
    assert sorted(file.name for file in Path("out").glob("*.wav")) == ["bo.wav", "channel1.wav"]
    assert np.abs(soundfile.read("out/bo.wav")[0]).max() == pytest.approx(np.abs(sides[1]).max(), abs=1e-3)


def test_a_faulty_enrolment_is_named(included, caplog):
    save("people/ann.wav", "AA", 1)
    save("people/both.wav", "BCBCBC", 1)
    assert Enrolment("people").people(included.stages).names == ["ann"]
    assert "both.wav: has more than one voice" in caplog.text
    write_audio(Path("people/nobody.wav"), np.zeros(5 * RATE), RATE)
    with pytest.raises(CrossdiarError, match=r"nobody\.wav: has no speech"):
        Enrolment("people").people(included.stages)


def test_one_person_has_one_label_in_every_recording(included):
    save("calls/a.wav", "ABAB")
    save("calls/b.wav", "BCBC", 1)
    assert crossdiar("diarize", "calls", "--same-speakers", "-o", "out.rttm", "--split", "out") == 0
    assert speakers_in("out.rttm") == {"a": ["speaker1", "speaker2"] * 2, "b": ["speaker2", "speaker3"] * 2}
    assert {name: len(files) for name, files in Enrolment("out").files.items()} == {
        "speaker1": 1,
        "speaker2": 2,
        "speaker3": 1,
    }
    linked = same_speakers({name: included(f"calls/{name}.wav") for name in "ab"})
    assert linked["a"].embeddings["speaker2"] @ linked["b"].embeddings["speaker2"] > 0.9


def test_split_audio_has_the_sources_rate_and_renaming_it_enrols():
    write_audio(Path("call.wav"), soxr.resample(talk("ABAB").samples, RATE, 44100), 44100)
    assert crossdiar("diarize", "call.wav", "--split", "people", "-o", "out.json") == 0
    turns = json.loads(Path("out.json").read_text())["recordings"][0]["turns"][1::2]
    source, (samples, rate) = soundfile.read("call.wav")[0], soundfile.read("people/speaker2.wav")
    wanted = np.concatenate([source[round(turn["start"] * rate) : round(turn["end"] * rate)] for turn in turns])
    assert rate == 44100 and (samples == wanted).mean() > 0.99

    Path("people/speaker2.wav").rename("people/bo.wav")
    save("later.wav", "BCBC", 1)
    assert crossdiar("diarize", "later.wav", "--speakers", "people", "-o", "out.rttm") == 0
    assert speakers_in("out.rttm") == {"later": ["bo", "speaker2"] * 2}
