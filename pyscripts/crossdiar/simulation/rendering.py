"""From a plan to sound, in two halves: `gather` copies samples out of the banks, and `mix` is batched tensor code.

On a GPU, loader processes do only the first half.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.compute import likes_big_batches
from crossdiar.config import ChannelConfig
from crossdiar.data.audio import INT16_SCALE
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.codecs import through_codec
from crossdiar.simulation.plans import NONE, Plans
from crossdiar.simulation.responses import RESPONSE_SECONDS, band_pass, peak_sample


class DryAudio(NamedTuple):
    """Stretches of several mixtures before any arithmetic. Tracks are each mixture's speakers, and then its noise."""

    tracks: Tensor  # int16: mixture, track, sample; with the samples before and after that reverberation needs
    gains: Tensor  # mixture, track
    reverberant: list[tuple[int, int]]  # the mixture and track of each of the rooms
    rooms: Tensor  # int16: response, sample
    devices: Tensor  # int16: a response for each mixture, or for none
    channel: ChannelConfig
    sample_rate: int


def gather(plans: Plans, stretches: Sequence[tuple[int, int]], samples: int) -> DryAudio:
    """Collect `samples` samples from each (mixture, first sample)."""
    before, after = _context(plans.sample_rate)
    mixtures = plans.mixtures[[index for index, _ in stretches]]
    tracks = np.zeros((len(mixtures), mixtures["gain"].shape[1] + 1, before + samples + after), np.int16)
    for (index, first), mixture, own_tracks in zip(stretches, mixtures, tracks, strict=True):
        _copy_speech(plans.banks["speech"], plans.placements(index), first - before, own_tracks)
        if mixture["noise"] != NONE:
            noise = own_tracks[-1, before : before + samples]
            _loop_noise(plans.banks["noise"], mixture["noise"], first + int(mixture["noise_start"]), noise)
    has_room = mixtures["room"] != NONE
    return DryAudio(
        torch.from_numpy(tracks),
        torch.from_numpy(np.column_stack([mixtures["gain"], mixtures["noise_gain"]]) / np.float32(INT16_SCALE)),
        [(row, track) for row, track in np.argwhere(has_room).tolist()],
        _responses(plans, "rirs", mixtures["room"][has_room]),
        _responses(plans, "devices", mixtures["device"][mixtures["device"] != NONE]),
        plans.card.simulation.channel,
        plans.sample_rate,
    )


def _context(sample_rate: int) -> tuple[int, int]:
    """How many samples before and after a moment a response reaches."""
    after = peak_sample(sample_rate)
    return RESPONSE_SECONDS * sample_rate - 1 - after, after


def _copy_speech(bank: Bank, turns: np.ndarray, first: int, tracks: np.ndarray) -> None:
    last = first + tracks.shape[1]
    heard = turns[(turns["start"] < last) & (turns["start"] + turns["length"] > first)]
    for offset, length, start, track in heard.tolist():
        begin, end = max(start, first), min(start + length, last)
        bank.read_into(tracks[track, begin - first : end - first], offset + begin - start)


def _loop_noise(bank: Bank, clip: int, first: int, out: np.ndarray) -> None:
    offset, length, *_ = bank.clips[clip].item()
    done = 0
    while done < len(out):
        place = (first + done) % length
        bank.read_into(piece := out[done : done + length - place], offset + place)
        done += len(piece)


def _responses(plans: Plans, kind: str, clips: np.ndarray) -> Tensor:
    responses = np.zeros((len(clips), RESPONSE_SECONDS * plans.sample_rate), np.int16)
    for clip, response in zip(clips, responses, strict=True):
        offset, length, *_ = plans.banks[kind].clips[clip].item()
        plans.banks[kind].read_into(response[:length], offset)
    return torch.from_numpy(responses)


def mix(dry: DryAudio, device: torch.device) -> Tensor:
    """Mixtures by samples: each speaker through their room, the noise added, and all of it through the channel."""
    before, after = _context(dry.sample_rate)
    tracks, gains, rooms = (part.to(device, non_blocking=True) for part in (dry.tracks, dry.gains, dry.rooms))
    audio = torch.empty(len(tracks), tracks.shape[2] - before - after, device=device)
    group = len(tracks) if likes_big_batches(device) else 1
    for first in range(0, len(tracks), group):
        signals = tracks[first : first + group].float()
        heard = signals[:, :, before:-after]
        if wet := [number for number, (row, _) in enumerate(dry.reverberant) if first <= row < first + group]:
            places = [(row - first) * tracks.shape[1] + track for row, track in dry.reverberant[wet[0] : wet[-1] + 1]]
            chosen = torch.tensor(places).to(device, non_blocking=True)
            filtered = _filter(signals.flatten(0, 1).index_select(0, chosen), rooms[wet[0] : wet[-1] + 1], after)
            signals.flatten(0, 1)[:, before:-after].index_copy_(0, chosen, filtered)
        total = torch.mul(heard[:, 0], gains[first : first + group, :1], out=audio[first : first + group])
        for track in range(1, tracks.shape[1]):
            total.addcmul_(heard[:, track], gains[first : first + group, track, None])
    return _through_channel(audio, dry)


def _through_channel(audio: Tensor, dry: DryAudio) -> Tensor:
    filters = [dry.devices] if len(dry.devices) else []
    if dry.channel.band:
        filters.append(torch.from_numpy(band_pass(*dry.channel.band, dry.sample_rate))[None])
    after = peak_sample(dry.sample_rate)
    for responses in filters:
        audio = _filter(F.pad(audio, (responses.shape[1] - 1 - after, after)), responses.to(audio.device), after)
    if codec := dry.channel.codec:
        coded = [through_codec(samples, dry.sample_rate, codec) for samples in audio.cpu().numpy()]
        audio = torch.from_numpy(np.stack(coded)).to(audio.device)
    return audio


def _filter(signals: Tensor, responses: Tensor, after: int) -> Tensor:
    """Convolve by overlap-save, drop the context at both ends, and give each signal its energy back."""
    taps = responses.shape[1]
    samples = signals.shape[1] - taps + 1
    size = 1 << max(4 * taps - 1, 4095).bit_length()
    hop = size - taps + 1
    blocks = F.pad(signals, (0, -samples % hop)).unfold(1, size, hop)
    spectra = torch.fft.rfft(blocks).mul_(torch.fft.rfft(responses.float(), size)[:, None])
    filtered = torch.fft.irfft(spectra)[:, :, taps - 1 :].flatten(1)[:, :samples]
    wanted = torch.linalg.vector_norm(signals[:, taps - 1 - after : -after], dim=1, keepdim=True)
    return filtered.mul_(wanted / torch.linalg.vector_norm(filtered, dim=1, keepdim=True).clamp_min(1e-9))


def render(plans: Plans, index: int, device: torch.device) -> np.ndarray:
    """One whole mixture."""
    return mix(gather(plans, [(index, 0)], int(plans.mixtures["length"][index])), device)[0].cpu().numpy()
