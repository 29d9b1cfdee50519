"""Domains for verification, made from clean speech: each is a device at a distance."""

import itertools
import logging
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from crossdiar.config import ChannelConfig
from crossdiar.config.verification import DomainSimulationConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none
from crossdiar.core.progress import progress
from crossdiar.data.audio import INT16_SCALE, write_audio
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi, write_tables
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.data.samples import as_float
from crossdiar.data.trials import pair_up, write_trials
from crossdiar.data.utterances import DOMAINS
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.planning import SPEECH_LEVEL_DB
from crossdiar.simulation.rendering import DryAudio, context, loop_clip, mix, read_responses
from crossdiar.simulation.responses import peak_sample

DISTANCES = ("near", "middle", "far")
SEEN_VERSIONS = 3  # of each dev or test utterance
MOST_TRIAL_UTTERANCES = 1500
_DIRECT_SECONDS = 0.0025

log = logging.getLogger(__name__)


class Domain(NamedTuple):
    name: str
    device: int
    distance: int
    rirs: Bank
    rooms: np.ndarray  # which of those
    noise: Bank
    snr: float


class _Utterance(NamedTuple):
    session: int
    offset: int
    length: int


@all_or_none()
def simulate_domains(out: Path, config: DomainSimulationConfig, banks: Mapping[str, Bank], for_trials: bool) -> None:
    """Write a data folder with an utt2domain.

    For training, each utterance is put in one seen domain, and only some are labelled. For trials, each is written
    clean, in the unseen domain and in several seen ones, and the folder gets its lists.
    """
    refuse_to_overwrite(out, *(bank.path for bank in banks.values()))
    speech, (*seen, unseen) = banks["speech"], _domains(config, banks)
    rng = np.random.default_rng([config.seed, zlib.crc32(out.absolute().name.encode())])
    utterances = list(_utterances(speech, config, for_trials))
    if for_trials:
        kept = np.sort(rng.permutation(len(utterances))[:MOST_TRIAL_UTTERANCES])
        utterances = [utterances[number] for number in kept]
    if not utterances:
        raise CrossdiarError(f"{speech.path}: no session has {config.utterance_seconds:g} s of speech")
    folder, domain_of, sessions = DataFolder(out, {}, simulated=True), dict[str, Domain | None](), list[int]()
    for number, utterance in enumerate(progress(utterances, "simulating domains")):
        chosen = [seen[place] for place in rng.permutation(len(seen))[: SEEN_VERSIONS if for_trials else 1]]
        for domain in [None, unseen, *chosen] if for_trials else chosen:
            speaker = speech.sessions[utterance.session].speaker
            name = f"{speaker}-{number:07d}-{domain.name if domain else 'clean'}"
            folder.audio[name] = file = out / "wav" / f"{len(sessions):07d}.wav"
            folder.speakers[name], domain_of[name] = speaker, domain
            sessions.append(utterance.session)
            write_audio(file, _in_domain(rng, banks, utterance, domain), speech.sample_rate)
    write_kaldi(folder, out)
    labelled = [name for name in domain_of if for_trials or rng.random() < config.labelled_share]
    write_tables(out, {DOMAINS: (known := {name: domain.name for name in labelled if (domain := domain_of[name])})})
    if for_trials:
        names, speakers = list(domain_of), np.array(list(folder.speakers.values()))
        for name, allowed in _conditions(list(domain_of.values()), unseen).items():
            trials = pair_up(names, speakers, np.array(sessions), allowed, config.most_trials, config.seed)
            write_trials(out / "trials" / name, trials)
    log.info("%s: %d utterances, %d of them with their domain", out, len(domain_of), len(known))


def _domains(config: DomainSimulationConfig, banks: Mapping[str, Bank]) -> list[Domain]:
    """The last domain is the unseen one. It has a device of its own, and the target's rooms and noises, if any."""
    devices, rirs, noise = banks["devices"], banks["rirs"], banks["noise"]
    for bank, fewest in (devices, config.devices), (rirs, len(DISTANCES)):
        if len(bank.clips) < fewest:
            raise CrossdiarError(f"{bank.path}: has {len(bank.clips)} responses, and the domains need {fewest}")
    *chosen, last = np.random.default_rng(config.seed).permutation(len(devices.clips))[: config.devices].tolist()
    rooms, names = np.array_split(np.argsort(-_directness(rirs), kind="stable"), len(DISTANCES)), devices.sessions
    domains = [
        Domain(f"{names[device].recording}-{DISTANCES[far]}", device, far, rirs, rooms[far], noise, config.snrs[far])
        for device, far in itertools.product(chosen, range(len(DISTANCES)))
    ]
    rirs, noise = banks.get("target_rirs", rirs), banks.get("target_noise", noise)
    name = f"{names[last].recording}-unseen"
    return [*domains, Domain(name, last, -1, rirs, np.arange(len(rirs.clips)), noise, config.snrs[1])]


def _directness(rirs: Bank) -> np.ndarray:
    """The share of each response's energy that comes straight from the speaker. It falls with distance."""
    direct = peak_sample(rirs.sample_rate) + round(_DIRECT_SECONDS * rirs.sample_rate)
    energies = (read_responses(rirs, [clip], rirs.sample_rate)[0].float().square() for clip in range(len(rirs.clips)))
    return np.array([float(energy[:direct].sum() / energy.sum()) for energy in energies])


def _utterances(speech: Bank, config: DomainSimulationConfig, for_trials: bool) -> Iterator[_Utterance]:
    """Cut the sessions up. Those for trials are all of one length, and training also takes shorter sessions."""
    size = round(config.utterance_seconds * speech.sample_rate)
    offsets, lengths = speech.session_spans()
    for session in sorted(range(len(lengths)), key=speech.sessions.__getitem__):
        if speech.sessions[session].speed != 1:
            continue
        length = int(lengths[session])
        count = min(length // size, config.utterances_per_session) if for_trials else max(length // size, 1)
        for number in range(count):
            yield _Utterance(session, int(offsets[session]) + number * (length // count), min(size, length))


def _in_domain(
    rng: np.random.Generator, banks: Mapping[str, Bank], utterance: _Utterance, domain: Domain | None
) -> np.ndarray:
    rate = banks["speech"].sample_rate
    before, after = context(rate)
    tracks = np.zeros((2, before + utterance.length + after), np.int16)
    speech, noise = tracks[:, before:-after]
    banks["speech"].read_into(speech, utterance.offset)
    if not domain:
        return as_float(speech)
    clip = int(rng.integers(len(domain.noise.clips)))
    loop_clip(domain.noise, clip, int(rng.integers(domain.noise.clips["length"][clip])), noise)
    powers = [np.square(speech, dtype=np.float32).mean() + 1, domain.noise.clips["power"][clip] * INT16_SCALE**2]
    gains = 10 ** ((SPEECH_LEVEL_DB - np.array([0, domain.snr])) / 20) / np.sqrt(powers)
    room = read_responses(domain.rirs, [rng.choice(domain.rooms)], rate)
    device = read_responses(banks["devices"], [domain.device], rate)
    dry = DryAudio(
        torch.from_numpy(tracks)[None],
        torch.tensor(gains).float()[None],
        [(0, 0)],
        room,
        device,
        [ChannelConfig()],
        rate,
    )
    return mix(dry, torch.device("cpu"))[0].numpy()


def _conditions(domains: list[Domain | None], unseen: Domain) -> dict[str, np.ndarray]:
    """Which pairs of utterances each list may hold."""
    clean, new = (np.array([domain is kind for domain in domains]) for kind in (None, unseen))
    devices, distances = np.array([(domain.device, domain.distance) if domain else (-1, -1) for domain in domains]).T
    seen = ~(clean | new)
    same_device, same_distance, both_seen = (
        devices[:, None] == devices,
        distances[:, None] == distances,
        seen[:, None] & seen,
    )
    return {
        "clean": clean[:, None] & clean,
        "cross-device": both_seen & ~same_device & same_distance,
        "cross-distance": both_seen & same_device & ~same_distance,
        "unseen-domain": seen[:, None] & new,
    }
