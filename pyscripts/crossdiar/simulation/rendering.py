"""From a plan to sound, in two halves: `gather` copies samples out of the banks, and `mix` is batched tensor code.

On a GPU, loader processes do only the first half.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.compute import likes_big_batches, map_on_cores
from crossdiar.config import ChannelConfig
from crossdiar.data.audio import INT16_SCALE
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.codecs import through_codec
from crossdiar.simulation.plans import NONE, Plans
from crossdiar.simulation.responses import RESPONSE_SECONDS, band_pass, peak_sample

_CPU_GROUP_SAMPLES = 1 << 17  # of each track: short stretches are mixed several at a time
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class DryAudio(NamedTuple):
    """Stretches of several mixtures, not yet mixed. Tracks are each mixture's speakers, and then its noises."""

    tracks: Tensor  # int16, (mixtures, tracks, samples), with the `context` that reverberation needs on each side
    gains: Tensor  # (mixtures, tracks)
    reverberant: list[tuple[int, int]]  # the mixture and track of each of the rooms
    rooms: Tensor  # int16, (rooms, taps)
    devices: Tensor  # int16, (mixtures or 0, taps)
    channels: list[ChannelConfig]  # of each mixture
    sample_rate: int


def gather(plans: Plans, stretches: Sequence[tuple[int, int]], samples: int) -> DryAudio:
    """Collect `samples` samples from each (mixture, first sample)."""
    before, after = context(plans.sample_rate)
    config, banks, mixtures = plans.config.simulation, plans.banks, plans.mixtures[[index for index, _ in stretches]]
    with_sounds = bool(config.variety.interlude or config.variety.background)
    gains = np.column_stack([mixtures[name] for name in ("gain", "noise_gain", "sound_gain")[: 2 + with_sounds]])
    tracks = np.zeros((*gains.shape, before + samples + after), np.int16)
    for (index, first), mixture, own_tracks in zip(stretches, mixtures, tracks, strict=True):
        _copy_speech(banks["speech"], plans.placements(index), first - before, own_tracks, config.variety.turn_level_db)
        noises = own_tracks[len(mixture["gain"]) :, before : before + samples]
        if mixture["noise"] != NONE:
            loop_clip(banks["noise"], mixture["noise"], first + int(mixture["noise_start"]), noises[0])
        if with_sounds and mixture["sound"] != NONE:
            start, end = (mixture["sound_span"] - first).clip(0, samples).tolist()
            loop_clip(
                banks["sounds"], mixture["sound"], first + start + int(mixture["sound_start"]), noises[1, start:end]
            )
    channels = [config.channel] * len(mixtures)
    if config.variety.channels:
        channels = [config.variety.channels[number] for number in mixtures["channel"]]
    has_room = mixtures["room"] != NONE
    return DryAudio(
        torch.from_numpy(tracks),
        torch.from_numpy(gains / np.float32(INT16_SCALE)),
        [(row, track) for row, track in np.argwhere(has_room).tolist()],
        read_responses(banks.get("rirs"), mixtures["room"][has_room], plans.sample_rate),
        read_responses(banks.get("devices"), mixtures["device"][mixtures["device"] != NONE], plans.sample_rate),
        channels,
        plans.sample_rate,
    )


def over_noise(
    tracks: np.ndarray, gains: np.ndarray, rooms: Mapping[int, int], banks: Mapping[str, Bank], rate: int
) -> DryAudio:
    """Speech and a noise, (items, 2, samples), with no channel. `rooms` has a clip of `rirs` for some of the items."""
    return DryAudio(
        torch.from_numpy(tracks),
        torch.from_numpy(gains / INT16_SCALE).float(),
        [(row, 0) for row in rooms],
        read_responses(banks.get("rirs"), list(rooms.values()), rate),
        read_responses(None, [], rate),
        [ChannelConfig()] * len(tracks),
        rate,
    )


def context(sample_rate: int) -> tuple[int, int]:
    """How many samples before and after a moment a response reaches."""
    after = peak_sample(sample_rate)
    return RESPONSE_SECONDS * sample_rate - 1 - after, after


def _copy_speech(bank: Bank, turns: np.ndarray, first: int, tracks: np.ndarray, turn_level_db: float) -> None:
    last = first + tracks.shape[1]
    inside = turns[(turns["start"] < last) & (turns["start"] + turns["length"] > first)]
    for offset, length, start, track in inside.tolist():
        begin, end = max(start, first), min(start + length, last)
        bank.read_into(filled := tracks[track, begin - first : end - first], offset + begin - start)
        if turn_level_db:  # by an amount that follows from the turn's place, so that a plan need not store it
            filled[:] = filled * np.float32(10 ** (-turn_level_db * (start * _GOLDEN_RATIO % 1) / 20))


def loop_clip(bank: Bank, clip: int, first: int, out: np.ndarray) -> None:
    """Fill `out` by repeating a clip, from its sample `first` on."""
    offset, length, *_ = bank.clips[clip].item()
    bank.read_looped(out, offset, length, first)


def read_responses(bank: Bank | None, clips: Sequence[int] | np.ndarray, sample_rate: int) -> Tensor:
    """int16, (clips, taps), with zeros after each response's end."""
    responses = np.zeros((len(clips), RESPONSE_SECONDS * sample_rate), np.int16)
    for clip, response in zip(clips, responses, strict=True):
        assert bank
        offset, length, *_ = bank.clips[clip].item()
        bank.read_into(response[:length], offset)
    return torch.from_numpy(responses)


def mix(dry: DryAudio, device: torch.device) -> Tensor:
    """(mixtures, samples): each speaker through their room, the noise added, and all of it through the channel."""
    before, after = context(dry.sample_rate)
    tracks, gains, rooms = (part.to(device, non_blocking=True) for part in (dry.tracks, dry.gains, dry.rooms))
    audio = torch.empty(len(tracks), tracks.shape[2] - before - after, device=device)
    group = len(tracks) if likes_big_batches(device) else max(_CPU_GROUP_SAMPLES // tracks.shape[2], 1)
    for first in range(0, len(tracks), group):
        signals = tracks[first : first + group].float()
        audible = signals[:, :, before:-after]
        if wet := [number for number, (row, _) in enumerate(dry.reverberant) if first <= row < first + group]:
            places = [(row - first) * tracks.shape[1] + track for row, track in dry.reverberant[wet[0] : wet[-1] + 1]]
            chosen = torch.tensor(places).to(device, non_blocking=True)
            filtered = _filter(signals.flatten(0, 1).index_select(0, chosen), rooms[wet[0] : wet[-1] + 1], after)
            signals.flatten(0, 1)[:, before:-after].index_copy_(0, chosen, filtered)
        total = torch.mul(audible[:, 0], gains[first : first + group, :1], out=audio[first : first + group])
        for track in range(1, tracks.shape[1]):
            total.addcmul_(audible[:, track], gains[first : first + group, track, None])
    return _through_channel(audio, dry)


def _through_channel(audio: Tensor, dry: DryAudio) -> Tensor:
    def filtered(signals: Tensor, responses: Tensor) -> Tensor:
        after = peak_sample(dry.sample_rate)
        return _filter(F.pad(signals, (responses.shape[1] - 1 - after, after)), responses.to(audio.device), after)

    if len(dry.devices):
        audio = filtered(audio, dry.devices)
    for channel in dict.fromkeys(dry.channels):
        rows = [row for row, own in enumerate(dry.channels) if own == channel]
        if channel.band:
            audio[rows] = filtered(audio[rows], torch.from_numpy(band_pass(*channel.band, dry.sample_rate))[None])
        if channel.codec:  # always on the CPU, where GSM is slow enough to keep a GPU waiting
            code = partial(through_codec, sample_rate=dry.sample_rate, codec=channel.codec)
            coded = list(map_on_cores(code, audio[rows].cpu().numpy(), "cpu"))
            audio[rows] = torch.from_numpy(np.stack(coded)).to(audio.device)
    return audio


def _filter(signals: Tensor, responses: Tensor, after: int) -> Tensor:
    """(signals, samples + taps - 1), (signals or 1, taps) -> (signals, samples), each with the energy that it had.

    It convolves by overlap-save. The responses have their peak `after` samples in.
    """
    taps = responses.shape[1]
    samples = signals.shape[1] - taps + 1
    size = 1 << max(4 * taps - 1, 4095).bit_length()
    hop = size - taps + 1
    blocks = F.pad(signals, (0, -samples % hop)).unfold(1, size, hop)
    # The response goes in as one more block, since MKL takes as long over a lone transform as over eight together.
    padded_responses = F.pad(responses.float(), (0, size - taps)).expand(len(signals), -1)
    spectra = torch.fft.rfft(torch.cat([padded_responses[:, None], blocks], dim=1))
    filtered = torch.fft.irfft(spectra[:, 1:].mul_(spectra[:, :1]))[:, :, taps - 1 :].flatten(1)[:, :samples]
    wanted = torch.linalg.vector_norm(signals[:, taps - 1 - after : -after], dim=1, keepdim=True)
    return filtered.mul_(wanted / torch.linalg.vector_norm(filtered, dim=1, keepdim=True).clamp_min(1e-9))


def render(plans: Plans, index: int, device: torch.device) -> np.ndarray:
    """One whole mixture, (samples,)."""
    return mix(gather(plans, [(index, 0)], int(plans.mixtures["length"][index])), device)[0].cpu().numpy()
