"""Folders of speakers, noises and room responses, read into banks."""

import numpy as np
import pytest
from lhotse import AudioSource, Recording, SupervisionSegment

from crossdiar.simulation.bank import Bank
from crossdiar.simulation.responses import peak_sample
from data.samples import RATE, calls, crossdiar, rttm, save, save_manifests, share_near, talk, write_files

DETECTED = pytest.approx([0.88, 1.28], abs=0.021)  # the two buzzes, with their margins


@pytest.fixture
def source(tmp_path):
    return tmp_path / "in"


def clips_by_session(path):
    bank, found = Bank(path), {}
    for clip in bank.clips:
        bank.read_into(samples := np.empty(clip["length"], np.int16), int(clip["offset"]))
        found.setdefault(bank.sessions[clip["session"]], []).append(samples / 32768)
    return found


def pack(source, kind="speech", *options):
    out = source.with_name(f"{source.name}-bank")
    assert crossdiar("pack", kind, source, out, *options) == 0
    return clips_by_session(out)


def seconds(sessions):
    return {(key.speaker, key.recording): [len(clip) / RATE for clip in clips] for key, clips in sessions.items()}


@pytest.mark.parametrize(
    ("files", "sessions"),
    [
        (["Ann Lee/x.wav", "bob/y.flac"], [("Ann_Lee", "x"), ("bob", "y")]),
        (["ann/1.wav", "bob/1.wav"], [("ann", "ann-1"), ("bob", "bob-1")]),
        (["19/198/19-198-0.flac", "19/227/19-227-0.flac"], [("19", "19-198-0"), ("19", "19-227-0")]),
    ],
)
def test_folders_of_speakers(source, files, sessions):
    for file in files:
        save(source / file, rate=16000)
    assert seconds(pack(source)) == dict.fromkeys(sessions, DETECTED)


@pytest.mark.parametrize("command", ["prepare", "export"])
def test_speakers_survive_a_change_of_layout(source, tmp_path, command):
    for file in ("ann/1.wav", "bob/2.wav", "ann/3.wav"):
        save(source / file)
    assert crossdiar(command, source, tmp_path / "data") == 0
    assert seconds(pack(tmp_path / "data")) == seconds(pack(source))


@pytest.mark.parametrize("file", ["x.wav", "train-clean/19/198/x.flac"])
def test_speakers_are_not_guessed(source, tmp_path, refusal, file):
    save(source / file)
    assert "nothing says who speaks in x; lay them out as SPEAKER/FILE" in refusal(
        "pack", "speech", source, tmp_path / "o"
    )


def test_a_clustering_folder_of_conversations_is_not_source_speech(source, tmp_path, refusal):
    tables = {"segments": ["u1 a 0 1", "u2 a 2 3"], "utt2spk": ["u1 a", "u2 a"], "reco2num_spk": ["a 2"]}
    write_files(source, wav_scp=[f"a {save(tmp_path / 'a.wav')}"], **tables)
    assert "nothing says who speaks in a" in refusal("pack", "speech", source, tmp_path / "out")


def test_conversations_give_the_speech_that_nobody_overlaps(source, caplog):
    turns = [(0, 2, "A"), (1, 1.5, "B"), (1.75, 3, "B"), (2.5, 3.5, "B")]
    write_files(calls(source, "a", "b"), **{"ref.rttm": rttm("a", turns)})
    assert seconds(pack(source)) == {("a-A", "a"): [1, 0.25], ("a-B", "a"): [1.5]}
    assert "who speaks in b, which are left out" in caplog.text


@pytest.mark.parametrize("one_file", [True, False])
@pytest.mark.parametrize("whole_sides", [True, False])
def test_a_speaker_on_each_channel_is_not_mixed_with_the_other(source, tmp_path, one_file, whole_sides):
    sides = {"ann": (0.5, 2.5, 200), "bob": (1.5, 3.5, 330)}
    audio = [talk([(start, end)], hertz=hertz) for start, end, hertz in sides.values()]
    if one_file:
        sources = [AudioSource("file", [0, 1], str(save(tmp_path / "a.wav", np.stack(audio, 1))))]
    else:
        sources = [AudioSource("file", [at], str(save(tmp_path / f"{at}.wav", side))) for at, side in enumerate(audio)]
    supervisions = [
        SupervisionSegment(who, "a", *((0, 4) if whole_sides else (start, end - start)), channel, speaker=who)
        for channel, (who, (start, end, _)) in enumerate(sides.items())
    ]
    sessions = pack(save_manifests(source, [Recording("a", sources, RATE, 4 * RATE, 4)], supervisions))
    assert [session.speaker for session in sessions] == list(sides)
    for (clip,), (own, other) in zip(sessions.values(), [(200, 330), (330, 200)], strict=True):
        assert len(clip) / RATE == pytest.approx(2, abs=0.1)
        assert share_near(clip, own) > 0.7 and share_near(clip, other) < 0.001


def test_a_silent_recording_is_named(source, caplog):
    save(source / "ann/x.wav")
    save(source / "ann/y.wav", np.zeros(RATE))
    assert list(seconds(pack(source))) == [("ann", "x")]
    assert "found no speech in y" in caplog.text


def test_speeds_change_length_and_pitch(source):
    save(source / "ann/x.wav")
    (plain, _), (fast, _) = pack(source, "speech", "--perturb", "--set", "source.speeds=[1, 1.25]").values()
    assert len(fast) == pytest.approx(len(plain) / 1.25, abs=1) and share_near(fast, 250) > 0.7


def test_jobs_together_give_what_one_job_gives(source, tmp_path):
    for file in ("ann/1.wav", "bob/2.wav"):
        save(source / file)
    for job in (1, 2, 3):
        assert crossdiar("pack", "speech", source, tmp_path / "parts", "--job", f"{job}/3") == 0
    np.testing.assert_equal(clips_by_session(tmp_path / "parts"), pack(source))


def test_noises_are_taken_whole_from_any_depth(source, tmp_path, refusal):
    save(source / "hum.wav", talk([], seconds=2))
    save(source / "a/b/c/fan.flac", talk([], seconds=1, rate=16000), 16000)
    sessions = pack(source, "noise")
    assert seconds(sessions) == {("", "fan"): [1], ("", "hum"): [2]}
    assert all(np.abs(clip).max() > 0.99 for (clip,) in sessions.values())
    save(source / "nothing.wav", np.zeros(RATE))
    assert "nothing.wav: is silent" in refusal("pack", "noise", source, tmp_path / "out")


def test_a_response_is_its_first_channel_with_the_delay_taken_out(source):
    response = np.zeros((3 * RATE, 2))
    response[[500, 600], 0], response[520, 1] = (0.5, 0.25), 0.9
    save(source / "room.wav", response)
    ((clip,),) = pack(source, "responses").values()
    peak = peak_sample(RATE)
    assert len(clip) == RATE and np.flatnonzero(clip).tolist() == [peak, peak + 100]
    assert clip[peak + 100] == pytest.approx(0.5, abs=0.001)
