"""What the segmenter is trained on, once a teacher has said who talks. Each part of the method adds a corpus."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import torch

from crossdiar.adaptation.degrading import DegradedAudio
from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.adaptation.harvest import pack_audio, pack_pauses, pack_rooms, pack_speakers
from crossdiar.adaptation.matching import pack_channel, plan_matched
from crossdiar.adaptation.speakers import Speaker
from crossdiar.adaptation.teacher import Labels
from crossdiar.config import Config, FeatureConfig
from crossdiar.config.target_audio import DegradingConfig
from crossdiar.data.audio import write_audio
from crossdiar.data.fbank import Fbank
from crossdiar.models.eend import Eend
from crossdiar.models.folder import SegmentationNetwork
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.plans import Plans, is_plan
from crossdiar.simulation.rendering import mix
from crossdiar.simulation.storing import check_rate
from crossdiar.training.corpora import Corpus, RenderedMixtures

SPEEDS = (0.9, 1.0, 1.1)  # a speaker at another speed passes for another speaker
_AS_IT_IS = DegradingConfig(noise=0, reverb=0)


class TrainingData:
    """Banks cut from the target, each when it is first needed."""

    def __init__(self, labels: Labels, people: Mapping[Speaker, int], work: Path, features: FeatureConfig) -> None:
        self.labels, self.people, self.work = labels, people, work
        self.features, self.rate = features, features.sample_rate

    @cached_property
    def sounds(self) -> dict[str, Bank]:
        noise = pack_pauses(self.labels, self.work / "noise", self.rate)
        return {"noise": noise, "rirs": pack_rooms(self.work / "rirs", self.rate)}

    @cached_property
    def speech(self) -> Bank:
        return pack_speakers(self.labels, self.people, self.work / "speech", self.rate, SPEEDS)

    def corpora(
        self,
        labelled: Collection[Path],
        parts: Collection[str],
        config: Config,
        network: SegmentationNetwork,
        source: Path | None,
    ) -> list[tuple[str, Corpus]]:
        """Each with its part. The labels are made hard: a student of soft ones keeps its teacher's doubts."""
        hard = {path: own._replace(values=own.values > 0.5) for path, own in self.labels.items()}
        corpora = [("matched", each) for each in (self.matched(config, network, source) if "matched" in parts else [])]
        if "finetune" in parts and labelled:
            own = {path: hard[path] for path in hard if path in labelled}
            corpora.append(("finetune", self.audio("labelled", own, config, degraded="self-training" in parts)))
        if "self-training" in parts:
            corpora.append(("self-training", self.audio("taught", hard, config, degraded=True)))
        elif "dann" in parts:
            own = {
                path: each if path in labelled else each._replace(values=each.values[:0]) for path, each in hard.items()
            }
            corpora.append(("dann", self.audio("plain", own, config, degraded=False)))
        return corpora

    def audio(self, name: str, labels: Labels, config: Config, degraded: bool) -> DegradedAudio:
        banks = {"audio": pack_audio(labels, self.work / name, self.rate), **self.sounds}
        degrading = config.target_audio.degrading if degraded else _AS_IT_IS
        return DegradedAudio(labels, banks, Fbank(self.features), degrading, config.adaptation.seed)

    def matched(self, config: Config, network: SegmentationNetwork, source: Path | None) -> list[Corpus]:
        """Conversations of the target's own speakers and, given plans, of the source's too."""
        casts = {"remixed": {"speech": self.speech, **self.sounds}}
        if source and is_plan(source) and len(self.speech.clips):
            speech = Plans(source).banks["speech"]
            if isinstance(network, Eend):  # PyanNet's objective resamples
                check_rate(Plans(source), self.features)
            own = self if speech.sample_rate == self.rate else self._at_rate(speech.sample_rate)
            channel = pack_channel(speech, own.speech, self.work / "channel")
            casts["recast"] = {"speech": speech, "devices": channel, **own.sounds}
        settings = config.target_audio.degrading, network.config.num_speakers, config.adaptation.seed
        plans = filter(
            None, (plan_matched(self.work / name, self.labels, own, *settings) for name, own in casts.items())
        )
        return [RenderedMixtures(each.path, FeatureConfig(sample_rate=each.sample_rate)) for each in plans]

    def degraded_copies(self, excerpts: Sequence[Excerpt], config: Config) -> Iterator[Excerpt]:
        audio = self.audio("tuning", {each.path: self.labels[each.path] for each in excerpts}, config, degraded=True)
        for clip, excerpt in enumerate(excerpts):
            dry = audio.gather([(clip, 0)], round(excerpt.seconds * self.rate))
            write_audio(
                path := self.work / "degraded" / excerpt.path.name, mix(dry, torch.device("cpu"))[0].numpy(), self.rate
            )
            yield excerpt._replace(path=path)

    def _at_rate(self, rate: int) -> TrainingData:
        return TrainingData(self.labels, self.people, self.work / str(rate), FeatureConfig(sample_rate=rate))
