"""Load a model, then call it on audio."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from crossdiar.clustering.labels import MOST_SPEAKERS, SpeakerCount
from crossdiar.compute import device_type
from crossdiar.config import DecodingConfig, load_config
from crossdiar.config.diarization import LinkingConfig
from crossdiar.core.activity import Activity
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.model_files import DOMAINS
from crossdiar.data.audio import Audio, as_audio, count_channels, read_blocks
from crossdiar.data.feature_store import FeatureStore, has_features
from crossdiar.data.folder import DataFolder
from crossdiar.data.source_kinds import AudioSource
from crossdiar.models.choice import Model, ModelName, StoredModel, find_model, model_in, with_embedding
from crossdiar.models.schema import AUTO_DOMAIN, SOURCE_DOMAIN
from crossdiar.pipeline import channels
from crossdiar.pipeline.batching import each_recording_on, sharing_batches
from crossdiar.pipeline.domains import choose_domain
from crossdiar.pipeline.result import Result
from crossdiar.pipeline.stages import Segmented, Stages

if TYPE_CHECKING:
    from crossdiar.speakers.enrolment import Enrolment

log = logging.getLogger(__name__)


class Diarizer:
    def __init__(
        self, model: Model | StoredModel, device: str = "auto", domains: dict[str, StoredModel] | None = None
    ) -> None:
        """`domains` are the models among which it chooses for each recording."""
        where = device_type(device)
        self.stages = sharing_batches(Stages(model, where))
        self.domains = {name: Stages(own, where) for name, own in (domains or {}).items()}

    @classmethod
    def load(
        cls,
        model: ModelName = None,
        device: str = "auto",
        *,
        embedding: ModelName = None,
        decoding: DecodingConfig | None = None,
        linking: LinkingConfig | None = None,
        domain: str = AUTO_DOMAIN,
        settings: Sequence[str] = (),
    ) -> Self:
        """`model` is `large`, `included` or a folder. By default it is `large`, or as much of that as can be had.

        `embedding`, `decoding` and `linking` stand in for the model's own. `domain` is one of the model's, or `source`,
        or `auto`. `settings` are such as `decoding.threshold=0.4`.
        """
        if others := [each for each in settings if not each.startswith(("decoding", "linking"))]:
            raise CrossdiarError(f"{others[0]}: only settings of decoding and linking apply here")
        root = find_model(model, embedding)
        if domain not in (AUTO_DOMAIN, SOURCE_DOMAIN, *(names := root.config.domains)):
            known = ", ".join([SOURCE_DOMAIN, *names])
            raise CrossdiarError(f"{model or 'the default model'}: has no domain {domain}, only {known}")
        changed = partial(_with_settings, decoding=decoding, linking=linking, settings=settings)

        def in_domain(name: str) -> StoredModel:
            assert root.folder
            own = model_in(root.folder / DOMAINS / name, root.folder)
            return changed(with_embedding(own, root.embedding) if embedding and root.embedding else own)

        if domain in names:
            return cls(in_domain(domain), device)
        return cls(changed(root), device, {name: in_domain(name) for name in names if domain == AUTO_DOMAIN})

    def __call__(
        self,
        audio: Audio,
        num_speakers: int | None = None,
        max_speakers: int | None = None,
        channel: int | None = None,
        *,
        min_speakers: int | None = None,
        sample_rate: int | None = None,
        channels_are_speakers: bool = False,
        track: int | None = None,
        speakers: Enrolment | None = None,
    ) -> Result:
        """The turns of an audio file, or of an array of samples at `sample_rate`. Enrolled `speakers` are named."""
        source = as_audio(audio, sample_rate, track)
        count = self.speaker_count(num_speakers, min_speakers, max_speakers)
        if channels_are_speakers:
            refuse_beside_channels(count, channel)
            return self.by_channel(source, speakers)
        return self.decide(self.segment(source, channel), str(source), count, speakers)

    def speaker_count(self, exactly: int | None, fewest: int | None, most: int | None) -> SpeakerCount | None:
        """The limits that a user has set, checked; None where there are none."""
        if not (given := [count for count in (exactly, fewest, most) if count is not None]):
            return None
        if min(given) < 1:
            raise CrossdiarError("a count of speakers is 1 or more")
        fewest, most = max(exactly or 1, fewest or 1), min(exactly or MOST_SPEAKERS, most or MOST_SPEAKERS)
        if fewest > most:
            raise CrossdiarError(f"{fewest} speakers are more than the {most} that are allowed at most")
        if not self.stages.extractor and fewest > (outputs := self.stages.config.model.num_speakers):
            raise CrossdiarError(f"this model tells at most {outputs} speakers apart; train one for {fewest}")
        return SpeakerCount(fewest, most)

    def segment(
        self, source: AudioSource, channel: int | None = None, meter: channels.Meter | None = None
    ) -> Segmented:
        """Decode a recording once, and run the networks over it."""
        meter, rate = meter or channels.Meter(), self.stages.sample_rate
        segmented = self._segment(meter.watch(read_blocks(source, rate, channel)), rate)
        return segmented._replace(seconds=meter.seconds)

    def segment_folder(
        self, folder: DataFolder, names: Sequence[str], channel: int | None = None
    ) -> Iterator[tuple[str, Segmented]]:
        """Recordings that fail are named at the end."""
        return each_recording_on(self.stages.device, names, self.segmenter_of(folder, channel), "diarizing")

    def segmenter_of(self, folder: DataFolder, channel: int | None = None) -> Callable[[str], Segmented]:
        """`segment` by a recording's id, from stored features where the folder has this model's."""
        fbank = None if channel else self.stages.only_fbank
        store = FeatureStore(folder.path) if fbank and has_features(folder.path, fbank.config) else None

        def segment(name: str) -> Segmented:
            if fbank and store and name in store.frames and name in folder.durations:
                segmented = self._segment(iter([store.read(name)]), fbank.frame_rate)
                return segmented._replace(seconds=folder.durations[name])
            return self.segment(folder.audio[name], channel)

        return segment

    def decide(
        self, segmented: Segmented, name: str, count: SpeakerCount | None = None, speakers: Enrolment | None = None
    ) -> Result:
        """The turns of a recording that `segment` has been over. `name` is for messages."""
        stages = self.stages_for(segmented.domain)
        result = Result.of(stages.decide(segmented, count, speakers.people(stages) if speakers else None))
        if count and len(result.speakers) < count.fewest > 1:
            log.warning("%s: found only %d of the %d speakers asked for", name, len(result.speakers), count.fewest)
        return result

    def by_channel(self, source: AudioSource, speakers: Enrolment | None = None) -> Result:
        """Each channel is one speaker, named after it unless they are enrolled."""
        if (count := count_channels(source)) < 2:
            raise CrossdiarError(f"{source}: has one channel, so its channels cannot be its speakers")
        meters = [channels.Meter(with_levels=True) for _ in range(count)]
        sides = [self.segment(source, channel, meter) for channel, meter in enumerate(meters, 1)]
        seconds, stages = meters[0].seconds, self.stages_for(sides[0].domain)
        speech = np.stack([side.segmentation.speaker_count().clip(max=1) for side in sides], axis=1)
        activity = Activity(speech, stages.segmenter.frame_rate).at_rate(channels.FRAMES_PER_SECOND, seconds)
        try:
            activity = activity._replace(values=channels.without_crosstalk(activity.values, meters))
        except CrossdiarError as error:
            raise CrossdiarError(f"{source}: {error}") from None
        names = [f"channel{number}" for number in range(1, count + 1)]
        result = Result.of(stages.binarize(activity, seconds, names=names))
        result.channels = {name: names.index(name) + 1 for name in result.speakers}
        for name, side, own in zip(names, sides, activity.values.T, strict=True):
            if name in result.speakers and side.chunks and len(side.embeddings):
                result.embeddings[name] = stages.centroid(side, Activity(own[:, None], activity.frame_rate))
        return result.named(speakers.people(stages)) if speakers else result

    def stages_for(self, domain: str | None) -> Stages:
        return self.domains[domain] if domain else self.stages

    def domain_of(self, signal: Iterator[np.ndarray], rate: int) -> tuple[str | None, Iterator[np.ndarray]]:
        """The domain that a recording's opening is like, if any, and the whole signal again."""
        signatures = {name: own.config.signature for name, own in self.domains.items() if own.config.signature}
        return choose_domain(signatures, signal, rate, self.stages.config.features)

    def _segment(self, signal: Iterator[np.ndarray], rate: int) -> Segmented:
        domain, signal = self.domain_of(signal, rate)
        return self.stages_for(domain).segment(signal, rate)._replace(domain=domain)


def refuse_beside_channels(count: SpeakerCount | None, channel: int | None) -> None:
    if count or channel:
        raise CrossdiarError("where the channels are the speakers, no channel or count of speakers can be chosen")


def _with_settings(
    model: StoredModel, decoding: DecodingConfig | None, linking: LinkingConfig | None, settings: Sequence[str]
) -> StoredModel:
    given = {"decoding": decoding or model.config.decoding, "linking": linking or model.config.linking}
    config = model.config.model_copy(update=given)
    if settings:
        config = config.with_tuning(load_config([], settings, config.tuning()))
    return model._replace(config=config)
