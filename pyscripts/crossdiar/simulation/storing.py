"""Write mixtures or features to disk: jobs do a shard each, and one more call joins their work into a data folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from crossdiar.config import FeatureConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import all_or_none
from crossdiar.core.progress import progress
from crossdiar.core.shard import Shard
from crossdiar.data.audio import read_blocks, write_audio
from crossdiar.data.checks import checked_once
from crossdiar.data.commands import NO_AUDIO
from crossdiar.data.fbank import Fbank
from crossdiar.data.feature_store import join_features, write_features
from crossdiar.data.folder import DataFolder
from crossdiar.data.kaldi import write_kaldi
from crossdiar.data.layouts import open_folder
from crossdiar.data.prepare import refuse_to_overwrite
from crossdiar.data.sources import AudioSource
from crossdiar.simulation.plans import Plans, is_plan


def _rendered(plans: Plans, index: int) -> np.ndarray:
    """On the CPU, as a GPU that a job can see may be someone else's. torch is slow to load, and only this needs it."""
    import torch

    from crossdiar.simulation.rendering import render

    return render(plans, index, torch.device("cpu"))


@all_or_none()
def render_shard(source: Path, out: Path, shard: Shard) -> None:
    refuse_to_overwrite(out, source)
    plans = Plans(source)
    for index in progress(shard.of(range(len(plans))), "rendering"):
        write_audio(_audio_path(out, plans.name(index)), _rendered(plans, index), plans.sample_rate)


@all_or_none()
def join_rendered(source: Path, out: Path) -> None:
    write_kaldi(_as_folder(Plans(source), lambda name: _audio_path(out, name)), out)


def _audio_path(out: Path, name: str) -> Path:
    return out / "wav" / f"{name}.wav"


def _as_folder(plans: Plans, audio: Callable[[str], AudioSource]) -> DataFolder:
    names = [plans.name(index) for index in range(len(plans))]
    durations = dict(zip(names, (plans.mixtures["length"] / plans.sample_rate).tolist(), strict=True))
    return DataFolder(
        plans.path,
        {name: audio(name) for name in names},
        turns={name: plans.turns(index) for index, name in enumerate(names)},
        regions={name: [(0, seconds)] for name, seconds in durations.items()},
        durations=durations,
        shared_speaker_ids=True,
        simulated=True,
    )


def extract_shard(source: Path, out: Path, config: FeatureConfig, shard: Shard) -> None:
    """Extract features from a data folder, or straight from mixture plans."""
    refuse_to_overwrite(out, source)
    fbank = Fbank(config)
    if plans := Plans(source) if is_plan(source) else None:
        check_rate(plans, config)
    numbers = {plans.name(index): index for index in range(len(plans))} if plans else {}
    audio = {} if plans else open_folder(source).audio

    def extract(name: str) -> Iterator[np.ndarray]:
        if plans:
            yield fbank.of_recording(_rendered(plans, numbers[name]))
        else:
            samples = (block for block, _ in read_blocks(audio[name], config.sample_rate))
            yield from fbank.of_blocks(samples)

    write_features(out, shard.job, shard.of([*numbers, *sorted(audio)]), extract, config.num_bins)


def join_extracted(source: Path, out: Path, config: FeatureConfig, jobs: int) -> None:
    """The result is a data folder of its own: the source's tables, and feats.scp."""
    refuse_to_overwrite(out, source)
    folder = _as_folder(Plans(source), lambda name: NO_AUDIO) if is_plan(source) else checked_once(open_folder(source))
    with all_or_none():
        write_kaldi(folder, out)
    join_features(out, jobs, config)


def check_rate(plans: Plans, config: FeatureConfig) -> None:
    if plans.sample_rate != config.sample_rate:
        raise CrossdiarError(
            f"{plans.path}: is at {plans.sample_rate} Hz, but features are for {config.sample_rate} Hz"
        )
