import io
import subprocess

import numpy as np
import pytest
import soundfile

from crossdiar.core.errors import CrossdiarError
from crossdiar.data import clock, decoding
from crossdiar.data.audio import as_audio, measure_seconds, read_audio, to_int16
from crossdiar.data.speech_detection import detect_speech
from data.samples import RATE, crossdiar, save, save_with_ffmpeg, share_near, talk
from support import need_program, run

FRAME = RATE // 100


def assert_same_speech(source):
    samples, rate = read_audio(source, RATE)
    assert (rate, samples.dtype) == (RATE, np.float32)
    np.testing.assert_allclose(detect_speech(samples, RATE), detect_speech(talk(), RATE), atol=FRAME)
    assert samples.std() == pytest.approx(talk().std(), rel=0.25)
    assert measure_seconds(source) == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        *(("a.wav", RATE, {"subtype": kind}) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *(("a.wav", RATE, {"subtype": kind}) for kind in ("ULAW", "ALAW", "GSM610", "IMA_ADPCM")),
        ("A.WAV", 44100, {}),
        ("a.flac", 22050, {}),
        ("a.aiff", 11025, {}),
        ("a.mp3", 44100, {}),
        ("a.ogg", 16000, {}),
        ("a.opus", 48000, {"format": "OGG", "subtype": "OPUS"}),
        ("a.sph", RATE, {"format": "NIST", "subtype": "ULAW"}),
        ("flac-misnamed.wav", 16000, {"format": "FLAC"}),
    ],
)
def test_formats_of_libsndfile(tmp_path, name, rate, options):
    assert_same_speech(save(tmp_path / name, rate=rate, **options))


@pytest.mark.parametrize(
    ("name", "codec", "video"),
    [("a.m4a", "aac", False), ("a.webm", "libopus", False), ("a.mp3", "libmp3lame", False), ("a.mp4", "aac", True)],
)
def test_formats_of_ffmpeg(tmp_path, name, codec, video):
    assert_same_speech(save_with_ffmpeg(tmp_path / name, codec, talk(rate=48000), 48000, video))


@pytest.mark.parametrize(
    ("name", "options"), [("a.sph", "-e mu-law"), ("a.sph", "-B"), ("b.wav", "-e gsm"), ("b.wav", "-b 24 -c 6")]
)
def test_formats_of_sox(tmp_path, name, options):
    need_program("sox")
    run("sox", "-R", save(tmp_path / "a.wav"), *options.split(), tmp_path / name)
    assert_same_speech(tmp_path / name)


@pytest.mark.parametrize("container", ["wav", "flac"])
def test_a_streamed_file_has_no_length_in_its_header(container):
    need_program("sox")
    command = f"sox -V1 -t s16 -r {RATE} - -t {container} -"
    streamed = subprocess.run(command.split(), input=to_int16(talk()).tobytes(), capture_output=True, check=True)
    assert len(read_audio(as_audio(streamed.stdout, None))[0]) == 4 * RATE


def test_a_wav_whose_recorder_never_filled_in_the_length(tmp_path):
    whole = save(path := tmp_path / "a.wav").read_bytes()
    path.write_bytes(whole[:40] + bytes(4) + whole[44:])
    assert_same_speech(path)


def test_an_mp3_whose_header_overstates_its_length(tmp_path):
    whole = save_with_ffmpeg(path := tmp_path / "a.mp3", "libmp3lame", talk(rate=16000), 16000).read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert soundfile.info(path).duration == pytest.approx(4, abs=0.1)
    assert measure_seconds(path) == len(read_audio(path)[0]) / 16000 == pytest.approx(2, abs=0.2)


def test_an_mp3_of_varying_bit_rate_with_no_length_header(tmp_path):
    loud_then_silent = np.pad(talk(seconds=1, rate=16000, noise=0.1), (0, 9 * 16000))
    whole = save(path := tmp_path / "a.mp3", loud_then_silent, 16000).read_bytes()
    path.write_bytes(whole[whole.index(b"\xff\xf3", whole.index(b"Xing")) :])
    assert measure_seconds(path) == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.ogg", "libopus")])
def test_files_joined_end_to_end(tmp_path, name, codec):
    parts = [save_with_ffmpeg(tmp_path / name, codec, talk(rate=48000), 48000).read_bytes() for _ in range(2)]
    (tmp_path / name).write_bytes(b"".join(parts))
    assert measure_seconds(tmp_path / name) == pytest.approx(8, abs=0.1)


def test_blocks_leave_no_seams(tmp_path, monkeypatch):
    path = save(tmp_path / "a.wav", rate=44100)
    whole, _ = read_audio(path, RATE)
    monkeypatch.setattr(decoding, "BLOCK_FRAMES", 1000)
    assert len(whole) == 4 * RATE
    np.testing.assert_allclose(read_audio(path, RATE)[0], whole, atol=1e-6)


def test_stereo_is_mixed_down_unless_a_channel_is_picked(tmp_path):
    left, right = talk([(0.5, 1.3)]), talk([(2, 3.2)], hertz=330)
    path = save(tmp_path / "a.wav", np.stack([left, right], 1), subtype="FLOAT")
    np.testing.assert_allclose(read_audio(path)[0], (left + right) / 2, atol=1e-7)
    np.testing.assert_array_equal(read_audio(path, channel=2)[0], right)
    with pytest.raises(CrossdiarError, match="no channel 3; it has 2"):
        read_audio(path, channel=3)


def test_a_file_of_no_samples_keeps_its_rate(tmp_path):
    path = save(tmp_path / "a.wav", np.zeros(0), 16000)
    assert [(len(samples), rate) for samples, rate in (read_audio(path), read_audio(path, RATE))] == [
        (0, 16000),
        (0, RATE),
    ]


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("gone.wav", lambda path: None, "No such file"),
        ("empty.wav", lambda path: path.touch(), "not audio"),
        ("page.mp3", lambda path: path.write_text("<html>Not found</html>"), "not audio"),
        ("nan.wav", lambda path: save(path, np.array([0, np.nan]), subtype="FLOAT"), "NaN"),
        ("cut.flac", lambda path: path.write_bytes(save(path).read_bytes()[:500]), "damaged"),
        ("mute.mp4", lambda path: save_with_ffmpeg(path, None, None, None, video=True), "no audio track"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(CrossdiarError, match=f"{name}.*{cause}"):
        read_audio(tmp_path / name)


def test_the_limit_on_length(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "MAX_HOURS", 1 / 3600)
    with pytest.raises(CrossdiarError, match="longer than the limit"):
        measure_seconds(save(tmp_path / "a.wav"))


def test_audio_that_would_clip_is_turned_down():
    assert to_int16(np.array([0.5, -1])).tolist() == [16384, -32768]
    assert to_int16(np.array([0.5, -2])).tolist() == [8192, -32768]


def test_wav_mixes_files_of_different_rates_and_lengths(tmp_path, capsysbinary):
    first = save(tmp_path / "a.wav", talk([(0, 1)], seconds=1))
    second = save(tmp_path / "b.flac", talk([(1, 2)], seconds=2, rate=16000, hertz=330), 16000)
    assert crossdiar("wav", first, second) == 0
    samples, rate = soundfile.read(io.BytesIO(capsysbinary.readouterr().out))
    assert (rate, len(samples)) == (RATE, 2 * RATE)
    assert share_near(samples[:RATE], 200) > 0.7 < share_near(samples[RATE:], 330)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    mp3 = save_with_ffmpeg(tmp_path / "a.mp3", "libmp3lame", talk(rate=48000), 48000, False).read_bytes()
    title = b"TIT2\0\0\0\5\0\0\3caf\xe9"
    (tmp_path / "tagged.mp3").write_bytes(b"ID3\4\0\0\0\0\0" + bytes([len(title)]) + title + mp3)
    assert_same_speech(tmp_path / "tagged.mp3")
