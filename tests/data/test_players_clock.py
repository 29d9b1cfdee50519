"""Turns lie where a player plays them and no speech is lost, through `crossdiar diarize` and the included model."""

import io
import re
import subprocess

import numpy as np
import pytest
import soundfile
import torch
from scipy.signal import correlate

from crossdiar import Diarizer
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio, read_blocks
from crossdiar.data.rttm import read_rttm
from crossdiar.pretrained import DIARIZATION
from data.samples import RATE, crossdiar, save
from support import ENV, need_program, run
from talks import talk

VIDEO = ("-f", "lavfi", "-i", "color=size=16x16:rate=2:duration=20")
SECONDS = 0.35  # by which a turn's ends may miss those of the synthetic speech


@pytest.fixture(autouse=True)
def in_a_folder_with_a_conversation(tmp_path, monkeypatch):
    """AB.wav has two turns, and A.wav and B.wav one of them each."""
    need_program("ffmpeg")
    need_program("sox")
    monkeypatch.chdir(tmp_path)
    samples, cut = talk("AB").samples, round(pause() * RATE)
    for name, part in {"AB": samples, "A": samples[:cut], "B": samples[cut:]}.items():
        save(tmp_path / f"{name}.wav", part)


def pause():
    return talk("AB").turns[0].end + 0.5


def ffmpeg(*words):
    run("ffmpeg", "-v", "error", "-y", *words)
    return words[-1]


def joined(name, *parts):
    with open(name, "wb") as file:  # noqa: PTH123
        subprocess.run(["cat", *parts], stdout=file, check=True)
    return name


@pytest.fixture
def diarize(tmp_path):
    def turns(*words):
        (tmp_path / "out.rttm").unlink(missing_ok=True)
        assert crossdiar("diarize", *words, "--model", DIARIZATION, "--device", "cpu", "-o", "out.rttm") == 0
        (found,) = read_rttm(tmp_path / "out.rttm").values()
        return found

    return turns


def assert_turns(found, shifts=(0, 0)):
    """Each of the two speakers talks once, so much later than in AB.wav."""
    spans = {}
    for start, end, speaker in found:
        spans[speaker] = (spans.get(speaker, (start,))[0], end)
    expected = [(start + shift, end + shift) for (start, end, _), shift in zip(talk("AB").turns, shifts, strict=True)]
    np.testing.assert_allclose(list(spans.values()), expected, atol=SECONDS)


def delay_of_the_end(path):
    """By how many seconds the second turn is later than in AB.wav."""
    first, samples = round(talk("AB").turns[1].start * RATE) + 2 * RATE, read_audio(path, RATE)[0]
    return (np.abs(correlate(samples, talk("AB").samples[first : first + 2 * RATE], "valid")).argmax() - first) / RATE


def test_a_video_whose_sound_starts_late(diarize):
    assert_turns(diarize(ffmpeg(*VIDEO, "-itsoffset", 5, "-i", "AB.wav", "-ar", 44100, "x.mp4")), (5, 5))


def test_an_avi_whose_sound_starts_late(tmp_path):
    """AVI has no timestamps: players take a late start from the track's header, which FFmpeg always writes as 0."""
    path = tmp_path / ffmpeg(*VIDEO, "-itsoffset", 5, "-i", "AB.wav", "-c:a", "pcm_s16le", "x.avi")
    assert delay_of_the_end(path) == 0
    content = bytearray(path.read_bytes())
    start_field = content.index(b"auds") + 28
    content[start_field : start_field + 4] = (5 * RATE).to_bytes(4, "little")
    path.write_bytes(content)
    assert delay_of_the_end(path) == 5


@pytest.mark.parametrize("ending", ["ts", "mpg", "flv", "mkv"])
def test_sound_that_starts_later_than_a_decoder_looks(ending, tmp_path):
    video = ("-f", "lavfi", "-i", "color=size=16x16:rate=25:duration=130")
    path = ffmpeg(*video, "-itsoffset", 120, "-i", "AB.wav", "-ar", 44100, "-max_interleave_delta", 0, f"x.{ending}")
    assert delay_of_the_end(tmp_path / path) == pytest.approx(120, abs=0.05)


@pytest.mark.parametrize("ending", ["m4a", "mp3", "opus", "webm", "ogg", "ts"])
def test_priming_and_a_clock_that_starts_late_shift_nothing(ending, tmp_path, caplog):
    assert delay_of_the_end(tmp_path / ffmpeg("-i", "AB.wav", "-ar", 48000, f"x.{ending}")) == pytest.approx(
        0, abs=0.02
    )
    assert not caplog.text


def test_an_edit_list_cuts_what_a_player_cuts(tmp_path):
    ffmpeg("-ss", 1.3, "-i", ffmpeg("-i", "AB.wav", "whole.m4a"), "-c", "copy", "x.m4a")
    assert delay_of_the_end(tmp_path / "x.m4a") == pytest.approx(-1.3, abs=0.01)


def test_timestamps_that_drift_are_followed(tmp_path):
    ffmpeg("-i", "AB.wav", "-af", "asetnsamples=160,asetpts=PTS*0.99", "-c", "pcm_s16le", "x.mka")
    seconds = len(talk("AB").samples) / RATE
    assert len(read_audio(tmp_path / "x.mka")[0]) / RATE == pytest.approx(0.99 * seconds, abs=0.07)


@pytest.mark.parametrize("seed", range(10))
def test_turns_follow_any_remuxing(seed, diarize):
    rng = np.random.default_rng(seed)
    ending, codec = [("mp4", "aac"), ("mkv", "libopus"), ("ts", "aac"), ("mkv", "flac"), ("mov", "aac")][seed % 5]
    offset, gap = round(rng.uniform(0, 6), 2), round(rng.choice([0, rng.uniform(0.5, 15)]), 2)
    layout = rng.choice(["mono|c0=c0", "stereo|c0=c0|c1=-1*c0", "stereo|c1=c0", "5.1|FC=c0", "5.1|FL=c0|FR=-0.8*c0"])
    tracks = rng.integers(1, 4)
    track = rng.integers(tracks)
    sound = f"[1]aresample=48000,pan={layout},asetpts='PTS+({offset}+gte(T,{pause()})*{gap})/TB'[sound]"
    maps = [word for index in range(tracks) for word in ("-map", "[sound]" if index == track else "2")]
    inputs = (*VIDEO, "-i", "AB.wav", "-i", "B.wav", "-filter_complex", sound, "-map", "0", *maps)
    path = ffmpeg(*inputs, "-c:a", codec, "-ar", 48000, "-output_ts_offset", 100 * (ending == "ts"), f"x.{ending}")
    assert_turns(diarize(path, "--track", track + 1), (offset, offset + gap))


@pytest.mark.parametrize("ending", ["m4a", "mp3", "opus", "flac", "ts"])
@pytest.mark.parametrize("noise", [True, False], ids=["noise", "zeros"])
def test_damage_in_mid_file_is_named_and_moves_nothing(ending, noise, tmp_path, caplog):
    path = tmp_path / ffmpeg("-i", "AB.wav", "-ar", 48000, f"x.{ending}")
    content = bytearray(path.read_bytes())
    first, size = len(content) // 4, len(content) // 12
    content[first : first + size] = np.random.default_rng(0).bytes(size) if noise else bytes(size)
    path.write_bytes(content)
    assert delay_of_the_end(path) == pytest.approx(0, abs=0.06)
    assert 1.5 < float(re.search(r"damaged or missing from ([\d.]+) to", caplog.text)[1]) < 4


def test_a_damaged_end_is_named_and_the_rest_kept(diarize, tmp_path, caplog):
    path = tmp_path / ffmpeg("-i", "AB.wav", "-ar", 44100, "-movflags", "faststart", "x.m4a")
    path.write_bytes(path.read_bytes()[:-5000])
    assert_turns(diarize(path))
    start, end = map(
        float, re.search(r"x.m4a: sound is damaged or missing from (\S+) to (\S+) s", caplog.text).groups()
    )
    assert end == pytest.approx(len(talk("AB").samples) / RATE, abs=0.1) and 0.3 < end - start < 1


@pytest.mark.parametrize("ending", ["ogg", "opus"])
def test_an_ogg_file_that_is_cut_short_is_named(ending, tmp_path, caplog):
    path = tmp_path / ffmpeg("-i", "AB.wav", f"x.{ending}")
    whole = path.read_bytes()
    last_page = whole.rindex(b"OggS")
    for size in len(whole) // 2, last_page, last_page + 2, last_page + 10, len(whole) - 1:
        caplog.clear()
        path.write_bytes(whole[:size])
        samples, rate = read_audio(path)
        assert len(samples) > 3 * rate and f"x.{ending}: is cut short at {len(samples) / rate:.1f} s" in caplog.text


def test_a_wav_whose_header_overstates(tmp_path, caplog):
    (tmp_path / "x.wav").write_bytes((tmp_path / "AB.wav").read_bytes()[: 44 + 2 * 3 * RATE])
    assert len(read_audio(tmp_path / "x.wav")[0]) == 3 * RATE and "cut short at 3.0 s" in caplog.text


def test_a_wav_whose_header_understates(tmp_path):
    whole = (tmp_path / "AB.wav").read_bytes()
    (tmp_path / "x.wav").write_bytes(whole[:40] + (2 * RATE).to_bytes(4, "little") + whole[44:])
    np.testing.assert_array_equal(read_audio(tmp_path / "x.wav")[0], read_audio(tmp_path / "AB.wav")[0])


def test_metadata_after_the_samples_is_no_sound(tmp_path, caplog):
    picture = b"id3 " + (5001).to_bytes(4, "little") + np.random.default_rng(0).bytes(5001) + b"\0"
    (tmp_path / "tagged.wav").write_bytes((tmp_path / "A.wav").read_bytes() + picture)
    samples, _ = read_audio(tmp_path / joined("x.wav", "tagged.wav", "B.wav"))
    np.testing.assert_array_equal(samples, read_audio(tmp_path / "AB.wav")[0])
    assert not caplog.text


@pytest.mark.parametrize("ending", ["wav", "mp3"])
def test_joined_files_give_both_speakers(ending, diarize):
    parts = ffmpeg("-i", "A.wav", "-ar", 44100, f"1.{ending}"), ffmpeg("-i", "B.wav", "-ar", 48000, f"2.{ending}")
    assert_turns(diarize(joined(f"x.{ending}", *parts)))


@pytest.mark.parametrize("ending", ["wav", "aiff", "mp3", "aac", "ogg", "ts", "m4a", "w64", "caf", "flac", "wv"])
def test_three_joined_files_whose_rates_and_channels_differ(ending, tmp_path):
    forms = [("A.wav", 48000, 1), ("A.wav", 44100, 2), ("B.wav", 32000, 1)]
    parts = [ffmpeg("-i", file, "-ar", rate, "-ac", count, f"{rate}.{ending}") for file, rate, count in forms]
    assert delay_of_the_end(tmp_path / joined(f"x.{ending}", *parts)) == pytest.approx(pause(), abs=0.15)


@pytest.mark.parametrize(("first", "second"), [("m4a", "wav"), ("w64", "wav"), ("wav", "m4a"), ("wma", "wma")])
def test_joined_files_of_other_formats(first, second, tmp_path):
    path = joined(
        f"x.{first}",
        ffmpeg("-i", "A.wav", "-ar", 48000, f"1.{first}"),
        ffmpeg("-i", "B.wav", "-ar", 48000, f"2.{second}"),
    )
    assert delay_of_the_end(tmp_path / path) == pytest.approx(0, abs=0.15)  # codecs pad each part


@pytest.mark.parametrize("flags", ["faststart", "frag_keyframe+empty_moov"])
def test_joined_m4a_files_whose_index_comes_first(flags, tmp_path, caplog):
    parts = [ffmpeg("-i", f"{name}.wav", "-ar", 48000, "-movflags", flags, f"{name}.m4a") for name in "AB"]
    assert delay_of_the_end(tmp_path / joined("x.m4a", *parts)) == pytest.approx(0, abs=0.1)
    assert not caplog.text


def test_a_joined_file_with_two_sound_tracks_is_refused(tmp_path):
    second = ffmpeg("-i", "A.wav", "-i", "B.wav", "-map", 0, "-map", 1, "2.m4a")
    with pytest.raises(CrossdiarError, match="has 2 sound tracks"):
        read_audio(tmp_path / joined("x.m4a", ffmpeg("-i", "A.wav", "1.m4a"), second))


@pytest.mark.parametrize("remix", ["1 1i", "1 1v-0.7", "0 0 1 1i"])
def test_channels_that_cancel(remix, diarize):
    run("sox", "AB.wav", "x.wav", "remix", *remix.split())
    assert_turns(diarize("x.wav"))


def test_channels_that_cancel_in_part_of_a_file(tmp_path):
    samples = talk("AB").samples
    other = samples * np.where(np.arange(len(samples)) < pause() * RATE, 1, -1)
    mixed, _ = read_audio(save(tmp_path / "x.wav", np.stack([samples, other], 1), subtype="FLOAT"))
    np.testing.assert_allclose(mixed, samples, atol=0.01)


def test_two_sound_tracks(diarize, refusal):
    path = ffmpeg("-i", "A.wav", "-i", "B.wav", "-map", 0, "-map", 1, "-metadata:s:1", "title=guest", "x.mka")
    assert re.search(r"2 sound tracks: 1 \(.*2 \(guest.*--track N", refusal("diarize", path, "--model", DIARIZATION))
    assert "no sound track 3; it has 2" in refusal("diarize", path, "--track", 3, "--model", DIARIZATION)
    end = talk("AB").turns[1].end
    assert diarize(path, "--track", 2)[-1].end == pytest.approx(end - pause(), abs=SECONDS)


@pytest.mark.parametrize("remix", ["1 1", "1 1i", "1 1v0.5"])
@pytest.mark.parametrize("ending", ["wav", "mp3"])
def test_equal_channels_are_not_two_speakers(remix, ending, refusal):
    run("sox", "AB.wav", "-r", 16000, "both.wav", "remix", *remix.split())
    path = ffmpeg("-i", "both.wav", "-b:a", "128k", f"x.{ending}")
    assert "channels 1 and 2 are the same" in refusal(
        "diarize", path, "--channels-are-speakers", "--model", DIARIZATION
    )


@pytest.mark.parametrize(("leak", "gain"), [(0.05, 1), (0.3, 1), (0.7, 1), (0.3, 0.5)])
def test_speech_goes_to_the_side_that_it_leaks_from(leak, gain, diarize, tmp_path):
    samples = talk("AB").samples
    first = np.arange(len(samples)) < pause() * RATE
    sides = np.stack([samples * first, samples * ~first], 1)
    heard = (sides + leak * np.roll(sides[:, ::-1], 40, axis=0)) * [1, gain]
    heard += np.random.default_rng(0).normal(0, 1e-3, heard.shape)
    turns = diarize(save(tmp_path / "x.wav", heard), "--channels-are-speakers")
    assert_turns(turns)
    assert turns[0].speaker == "channel1"


def test_a_quiet_side_is_heard_while_both_talk(diarize, tmp_path):
    loud, quiet = talk("A").samples[: 5 * RATE], talk("B").samples[: 5 * RATE]
    sides = np.stack([np.tile(loud, 3), np.pad(quiet, (0, 10 * RATE)) / 6], 1)
    turns = diarize(save(tmp_path / "x.wav", sides), "--channels-are-speakers")
    assert sum(end - start for start, end, speaker in turns if speaker == "channel2") > 3.5


@pytest.mark.parametrize("options", ["-t amr-nb x.amr", "-B -e float -b 32 x.wav"])
def test_amr_with_comfort_noise_and_big_endian_floats(options, diarize, caplog):
    run("sox", "AB.wav", *options.split())
    assert_turns(diarize(options.split()[-1]))
    assert "damaged" not in caplog.text


@pytest.mark.parametrize("ending", ["wav", "au"])
def test_25_hours_are_refused_before_any_is_decoded(ending, tmp_path):
    size, path = 25 * 3600 * RATE * 2, save(tmp_path / f"x.{ending}", np.zeros(0))
    header = path.read_bytes()
    stated = (
        header[:40] + size.to_bytes(4, "little") if ending == "wav" else header[:8] + size.to_bytes(4) + header[12:]
    )
    with path.open("wb") as file:
        file.write(stated)
        file.truncate(len(stated) + size)
    with pytest.raises(CrossdiarError, match="longer than the limit of 24 hours"):
        next(read_blocks(path))


def test_standard_input(tmp_path):
    path = tmp_path / ffmpeg("-i", "AB.wav", "x.m4a")
    words = ["crossdiar", "diarize", "-", "--model", DIARIZATION, "-o", "out.rttm"]
    subprocess.run(words, input=path.read_bytes(), env=ENV, check=True)
    assert_turns(read_rttm(tmp_path / "out.rttm")["stdin"])


def test_bytes_file_objects_and_pyannotes_dictionaries(tmp_path):
    diarize, path = Diarizer.load(DIARIZATION, "cpu"), tmp_path / "AB.wav"
    waveform = torch.from_numpy(soundfile.read(path, dtype="float32")[0])[None].requires_grad_()
    expected = [Turn(*turn) for turn in diarize(path)]
    assert_turns(expected)
    with path.open("rb") as file:
        forms = [path.read_bytes(), io.BytesIO(path.read_bytes()), file, file, {"audio": path, "channel": 0}]
        for audio in [*forms, {"waveform": waveform, "sample_rate": RATE}]:
            assert list(diarize(audio)) == expected
    with path.open() as text, pytest.raises(CrossdiarError, match="binary mode"):
        diarize(text)
