"""Train the EEND on what the teacher has said. Each part of the method adds a stream to its batches."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

import torch

from crossdiar.adaptation.degrading import DegradedAudio
from crossdiar.adaptation.harvest import pack_audio, pack_pauses, pack_rooms, pack_speakers
from crossdiar.adaptation.matching import pack_channel, plan_matched
from crossdiar.adaptation.speakers import Speaker
from crossdiar.adaptation.teacher import Labels
from crossdiar.config import Config
from crossdiar.config.target_audio import DegradingConfig
from crossdiar.config.verification import AdapterConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.models.folder import load_model
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.plans import Plans, is_plan
from crossdiar.training.batches import SOURCE, TARGET, Stream
from crossdiar.training.corpora import Corpus, RenderedMixtures
from crossdiar.training.objective import DiarizationObjective
from crossdiar.training.processes import join_processes
from crossdiar.training.runs import Run, shared_chunk_frames, target_chunks

SPEEDS = (0.9, 1.0, 1.1)  # a voice at another speed passes for another voice
_AS_IT_IS = DegradingConfig(noise=0, reverb=0)


class TrainingData:
    """Banks cut from the target, each when it is first needed."""

    def __init__(self, labels: Labels, people: Mapping[Speaker, int], work: Path, rate: int) -> None:
        self.labels, self.people, self.work, self.rate = labels, people, work, rate

    @cached_property
    def sounds(self) -> dict[str, Bank]:
        noise = pack_pauses(self.labels, self.work / "noise", self.rate)
        return {"noise": noise, "rirs": pack_rooms(self.work / "rirs", self.rate)}

    @cached_property
    def voices(self) -> dict[str, Bank]:
        return {
            "speech": pack_speakers(self.labels, self.people, self.work / "voices", self.rate, SPEEDS),
            **self.sounds,
        }

    def audio(self, name: str, labels: Labels, config: Config, degraded: bool) -> DegradedAudio:
        banks = {"audio": pack_audio(labels, self.work / name, self.rate), **self.sounds}
        degrading = config.target_audio.degrading if degraded else _AS_IT_IS
        return DegradedAudio(labels, banks, Fbank(config.features), degrading, config.adaptation.seed)

    def matched(self, config: Config, source: Path | None) -> list[Corpus]:
        casts = {"remixed": self.voices}
        if source and is_plan(source) and len(self.voices["speech"].clips):
            speech = Plans(source).banks["speech"]
            channel = pack_channel(speech, self.voices["speech"], self.work / "channel")
            casts["recast"] = {"speech": speech, "devices": channel, **self.sounds}
        settings = config.target_audio.degrading, config.model.num_speakers, config.adaptation.seed
        plans = (plan_matched(self.work / name, self.labels, banks, *settings) for name, banks in casts.items())
        return [RenderedMixtures(each.path, config.features) for each in plans if each]


def train_student(
    start: Path,
    data: TrainingData,
    labelled: Collection[Path],
    parts: Collection[str],
    config: Config,
    source: Path | None,
    out: Path,
    deadline: float,
) -> set[str]:
    """Save the trained EEND in `out`, and return the parts that the data allowed."""
    corpora = _target_corpora(data, labelled, parts, config, source)
    if not corpora:
        return set()
    network, saved = load_model(start)
    settings, for_target = config.adaptation, config.adaptation.batch_size
    seconds = min(settings.chunk_seconds, saved.linking.window_seconds if saved.linking else settings.chunk_seconds)
    frames = round(seconds * OUTPUTS_PER_SECOND)
    with join_processes(config.compute.device) as processes:
        run, streams = Run(config, settings, out, processes), []
        if "dann" in parts and source:
            for_target, frames = target_chunks(settings), shared_chunk_frames(corpora[-1][1], seconds)
            mixtures = run.open_labelled(source, "source")
            streams.append(Stream(mixtures, SOURCE, settings.batch_size - for_target, frames, settings.seed))
        for number, (_, corpus) in enumerate(corpora):
            streams.append(Stream(corpus, TARGET, max((for_target + number) // len(corpora), 1), frames, settings.seed))
        torch.manual_seed(settings.seed)
        if "adapters" in parts:
            adapters = AdapterConfig(
                block="channel", embedding=False, bottleneck=config.target_audio.adapter_bottleneck
            )
            network.requires_grad_(False).add_adapters(adapters)
            saved = saved.model_copy(update={"adapters": adapters})
        objective = DiarizationObjective(
            network, saved.features, settings if "dann" in parts else None, config.target_audio.adapter_rate_factor
        )
        run.train(objective, streams, None, saved, [], deadline=deadline)
    return {part for part, _ in corpora} | {"dann", "adapters"}.intersection(parts)


def _target_corpora(
    data: TrainingData, labelled: Collection[Path], parts: Collection[str], config: Config, source: Path | None
) -> list[tuple[str, Corpus]]:
    """The labels are made hard: a student of soft ones keeps its teacher's doubts."""
    hard = {path: talking > 0.5 for path, talking in data.labels.items()}
    corpora = [("matched", corpus) for corpus in (data.matched(config, source) if "matched" in parts else [])]
    if "finetune" in parts and labelled:
        own = {path: hard[path] for path in labelled}
        corpora.append(("finetune", data.audio("labelled", own, config, degraded="self-training" in parts)))
    if "self-training" in parts:
        corpora.append(("self-training", data.audio("taught", hard, config, degraded=True)))
    elif "dann" in parts:
        own = {path: talking if path in labelled else talking[:0] for path, talking in hard.items()}
        corpora.append(("dann", data.audio("plain", own, config, degraded=False)))
    return corpora
