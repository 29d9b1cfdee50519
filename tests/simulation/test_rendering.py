import numpy as np
import pytest
import torch
from scipy.signal import correlate, fftconvolve

from crossdiar.cli.main import main
from crossdiar.data import fbank
from crossdiar.data.audio import read_audio
from crossdiar.data.layouts import open_folder
from crossdiar.simulation import rendering
from crossdiar.simulation.codecs import through_codec
from crossdiar.simulation.generated import generate_room
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.plans import NONE, Plans
from crossdiar.simulation.rendering import gather, mix, render
from crossdiar.simulation.responses import align_response
from support import need_program
from toys import RATE

CPU = torch.device("cpu")


def plan(toy, path, *settings, **banks):
    return plan_mixtures(path, "m", 6, toy.config(*settings).simulation, {**toy.banks, **banks})


def clip(bank, offset, length):
    return np.fromfile(bank.path / "part.1.pcm", np.int16, length, offset=2 * offset) / 32768


def filtered(signal, bank, index):
    response = clip(bank, *bank.clips[index].item()[:2])
    wet = fftconvolve(signal, response)[np.abs(response).argmax() :][: len(signal)]
    return wet * np.linalg.norm(signal) / np.linalg.norm(wet)


def plainly_rendered(plans, index):
    """Speech and noise, one track at a time in float64."""
    mixture = plans.mixtures[index]
    tracks = np.zeros((len(mixture["gain"]), mixture["length"]))
    for offset, length, start, track in plans.placements(index).tolist():
        tracks[track, start : start + length] = clip(plans.banks["speech"], offset, length)
    for track, room in enumerate(mixture["room"]):
        if room != NONE:
            tracks[track] = filtered(tracks[track], plans.banks["rirs"], room)
    noise = clip(plans.banks["noise"], *plans.banks["noise"].clips[mixture["noise"]].item()[:2])
    looped = noise.take(mixture["noise_start"] + np.arange(mixture["length"]), mode="wrap")
    return mixture["gain"] @ tracks, mixture["noise_gain"] * looped


def test_the_renderer_gives_the_plain_values(toy, tmp_path):
    plans = plan(toy, tmp_path, "simulation={num_speakers: [1, 2, 3], utterances: [4, 12]}", devices=toy.banks["rirs"])
    assert 0 < (plans.mixtures["room"] != NONE).sum() < (plans.mixtures["speaker"] != NONE).sum()
    for index, mixture in enumerate(plans.mixtures):
        expected = filtered(sum(plainly_rendered(plans, index)), toy.banks["rirs"], mixture["device"])
        np.testing.assert_allclose(render(plans, index, CPU), expected, atol=1e-4)


def test_a_stretch_is_a_slice_of_the_whole_but_for_its_level(toy, tmp_path):
    plans = plan(toy, tmp_path, "simulation={num_speakers: [1], reverb_probability: 1, snrs: [], utterances: [9, 9]}")
    stretches = mix(gather(plans, [(index, 20_000) for index in range(6)], 60_000), CPU).numpy()
    for index, stretch in enumerate(stretches):
        piece = render(plans, index, CPU)[20_000:80_000]
        level = np.linalg.norm(stretch) / np.linalg.norm(piece)
        assert level == pytest.approx(1, abs=0.2)
        np.testing.assert_allclose(stretch, level * piece, atol=1e-4)


def test_whole_batches_as_on_a_gpu_give_the_same_features_and_stay_on_their_device(toy, tmp_path, monkeypatch):
    plans = plan(toy, tmp_path, "simulation.channel.band=[300, 3400]", devices=toy.banks["rirs"])
    dry, extract = gather(plans, [(index, 4000) for index in range(6)], 100_000), fbank.Fbank(toy.config().features)
    one_by_one = extract(mix(dry, CPU))
    for module in fbank, rendering:
        monkeypatch.setattr(module, "likes_big_batches", lambda _: True)
    torch.testing.assert_close(extract(mix(dry, CPU)).exp(), one_by_one.exp(), rtol=0.01, atol=1)
    elsewhere = extract(mix(dry, torch.device("meta")))
    assert elsewhere.is_meta and elsewhere.shape == one_by_one.shape


@pytest.mark.parametrize("snr", [5, 20])
def test_noise_is_added_at_the_drawn_snr(toy, tmp_path, snr):
    plans = plan(toy, tmp_path, f"simulation={{snrs: [{snr}], utterances: [10, 20]}}")
    for index in range(len(plans)):
        speech, _ = plainly_rendered(plans, index)
        noise = render(plans, index, CPU) - speech
        assert 20 * np.log10(np.linalg.norm(speech) / np.linalg.norm(noise)) == pytest.approx(snr, abs=0.5)


def test_a_response_with_a_delay_is_brought_to_the_common_peak():
    delayed = np.concatenate([np.full(900, 0.01), [-2, 0.5], np.zeros(3 * RATE)])
    aligned = align_response(delayed, RATE)
    assert (np.abs(aligned).argmax(), len(aligned), aligned[64:66].tolist()) == (64, RATE, [-1, 0.25])


def test_a_band_limit_removes_what_lies_outside_it_and_delays_nothing(toy, tmp_path):
    full = render(plan(toy, tmp_path / "a"), 0, CPU)
    narrow = render(plan(toy, tmp_path / "b", "simulation.channel.band=[600, 2000]"), 0, CPU)
    hertz, before, after = np.fft.rfftfreq(len(full), 1 / RATE), np.fft.rfft(full), np.fft.rfft(narrow)
    outside, inside = (hertz < 400) | (hertz > 2200), (hertz > 800) & (hertz < 1800)
    assert np.linalg.norm(after[outside]) < 0.01 * np.linalg.norm(after)
    assert np.vdot(before[inside], after[inside]).real > 0.999 * np.linalg.norm(before[inside]) * np.linalg.norm(
        after[inside]
    )


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("codec", ["mu-law", "a-law", "gsm", "amr-nb"])
def test_a_codec_changes_the_sound_but_not_its_timing(codec, rate):
    if codec == "amr-nb":
        need_program("sox")
    times = np.arange(2 * rate + 37) / rate
    sweep = (0.3 * np.sin(2 * np.pi * (200 * times + 200 * times**2))).astype(np.float32)
    coded = through_codec(sweep, rate, codec)
    assert len(coded) == len(sweep)
    assert abs(correlate(coded, sweep).argmax() - len(sweep) + 1) <= rate / 2000
    assert 0.005 < np.linalg.norm(coded - sweep) / np.linalg.norm(sweep) < 0.9


@pytest.mark.parametrize("rt60", [0.2, 0.7])
def test_a_generated_room_has_its_reverberation_time(rt60):
    tail = generate_room(np.random.default_rng(1), RATE, (rt60, rt60))[1:].astype(float)
    decay = 10 * np.log10(np.cumsum(tail[::-1] ** 2)[::-1] / (tail**2).sum() + 1e-30)
    assert 3 * ((decay < -25).argmax() - (decay < -5).argmax()) / RATE == pytest.approx(rt60, rel=0.25)


def test_written_audio_is_a_labelled_data_folder(toy, tmp_path):
    for words in ["--job", "1/2"], ["--job", "2/2"], ["--join", "2"]:
        assert main(["render", str(toy.plans), str(tmp_path), *words]) == 0
    plans, folder = Plans(toy.plans), open_folder(tmp_path)
    assert folder.simulated and len(folder.audio) == len(plans)
    np.testing.assert_allclose(read_audio(folder.audio[plans.name(23)])[0], render(plans, 23, CPU), atol=1e-4)
    written = [turn[:2] for turn in folder.turns[plans.name(23)]]
    np.testing.assert_allclose(written, [turn[:2] for turn in plans.turns(23)], atol=0.001)
