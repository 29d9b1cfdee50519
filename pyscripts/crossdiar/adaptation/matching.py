"""Simulation matched to the target: its turn-taking and its noise, with its own speakers or with the source's."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.signal import firwin2, welch

from crossdiar.adaptation.teacher import Labels
from crossdiar.config import DecodingConfig, SimulationConfig
from crossdiar.config.target_audio import DegradingConfig
from crossdiar.core.shard import WHOLE
from crossdiar.data.labels import speakers_in
from crossdiar.pipeline.binarization import binarize
from crossdiar.simulation.bank import Bank, Session, write_part
from crossdiar.simulation.planning import plan_mixtures
from crossdiar.simulation.plans import Plans
from crossdiar.simulation.responses import align_response, peak_sample
from crossdiar.simulation.turn_taking import measure_turn_taking

MIXTURES, LEVEL_SPREAD_DB = 500, 4
SPECTRUM_CLIPS, SPECTRUM_SIZE, DEEPEST_CUT = 400, 64, 1e-4
_SHORT_TURNS_KEPT = DecodingConfig(median_frames=1, bridge_seconds=0.1, min_speech_seconds=0.2)


def plan_matched(
    out: Path, labels: Labels, banks: Mapping[str, Bank], degrading: DegradingConfig, outputs: int, seed: int
) -> Plans | None:
    """Replay the target's turns with the bank's `speech`. None where either has fewer than two speakers."""
    turns = [binarize(own, len(own.values) / own.frame_rate, _SHORT_TURNS_KEPT) for own in labels.values()]
    most = min(len({session.speaker for session in banks["speech"].sessions}), max(outputs, 2))
    counts = sorted(min(len(speakers_in(own)), most) for own in turns if own)
    if max(counts, default=0) < 2:
        return None
    config = SimulationConfig(
        method="replay",
        num_speakers=[1, *counts[:: -(-len(counts) // 6)], counts[-1]],
        level_spread_db=LEVEL_SPREAD_DB,
        reverb_probability=degrading.reverb,
        snrs=np.linspace(*degrading.snr, 4).tolist(),
        seed=seed,
    )
    return plan_mixtures(out, "matched", MIXTURES, config, banks, measure_turn_taking(turns))


def pack_channel(source: Bank, target: Bank, out: Path) -> Bank:
    """One response, which gives the source's speech the long-term spectrum of the target's."""
    ratios = _mean_spectrum(target) / _mean_spectrum(source)
    gains = np.sqrt((ratios / np.median(ratios)).clip(DEEPEST_CUT, 1 / np.sqrt(DEEPEST_CUT)))
    taps = firwin2(2 * peak_sample(target.sample_rate) + 1, np.linspace(0, 1, len(gains)), gains)
    write_part(out, WHOLE, target.sample_rate, [(Session("", 1, ""), [align_response(taps, target.sample_rate)])])
    return Bank(out)


def _mean_spectrum(bank: Bank) -> np.ndarray:
    spectra = []
    for offset, length, power, _ in np.random.default_rng(0).choice(bank.clips, SPECTRUM_CLIPS).tolist():
        bank.read_into(samples := np.zeros(min(length, bank.sample_rate), np.int16), offset)
        spectra.append(welch(samples, nperseg=SPECTRUM_SIZE, detrend=False)[1] / (power + 1e-12))
    return np.mean(spectra, axis=0) + 1e-12
