"""Load a model, then call it on audio."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crossdiar.compute import choose_device
from crossdiar.config import Config, DecodingConfig, load_config
from crossdiar.config.diarization import LinkingConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import Audio, Samples, as_audio, count_channels, read_blocks
from crossdiar.data.checks import each_recording
from crossdiar.data.fbank import Fbank
from crossdiar.data.feature_store import FeatureStore, has_features
from crossdiar.data.folder import DataFolder
from crossdiar.data.sources import AudioSource
from crossdiar.models.eend import OUTPUTS_PER_SECOND, Eend
from crossdiar.models.folder import (
    AUTO_DOMAIN,
    DOMAINS,
    SOURCE_DOMAIN,
    PipelineConfig,
    embedding_of,
    load_model,
    read_config,
)
from crossdiar.pipeline.channels import Meter, without_crosstalk
from crossdiar.pipeline.decoding import decode
from crossdiar.pipeline.domains import OPENING_FRAMES, likeliest_domain
from crossdiar.pipeline.extractors import Extractor, load_extractor
from crossdiar.pipeline.fsa import require_k2
from crossdiar.pipeline.linking import link, talkers
from crossdiar.pipeline.posteriors import posteriors
from crossdiar.pipeline.result import Diarization
from crossdiar.pipeline.windows import Window, Windows, cut_windows, hear_windows
from crossdiar.pretrained import DIARIZATION

log = logging.getLogger(__name__)


class Segmented(NamedTuple):
    """What the networks make of a recording. No setting of linking or decoding has touched it yet."""

    output: np.ndarray | Windows  # posteriors, unless the model links speakers
    seconds: float
    domain: str | None = None


class Diarizer:
    def __init__(
        self, network: Eend, saved: PipelineConfig, device: str = "auto", embedding: Path | None = None
    ) -> None:
        where = choose_device(device)
        self.network, self.config, self._fbank = network.to(where).eval(), saved, Fbank(saved.features).to(where)
        self.extractor: Extractor | None = load_extractor(embedding, where) if saved.linking and embedding else None
        self.domains: dict[str, Diarizer] = {}  # those among which it chooses for each recording
        if saved.decoding.decoder == "k2":
            require_k2()

    @classmethod
    def load(
        cls,
        model: Path | str | None = None,
        device: str = "auto",
        *,
        embedding: Path | str | None = None,
        decoding: DecodingConfig | None = None,
        linking: LinkingConfig | None = None,
        domain: str = AUTO_DOMAIN,
        settings: Sequence[str] = (),
    ) -> "Diarizer":
        """A model folder; by default the included model. The next three stand in for the model's own.

        `domain` is one of the model's, or `source`, or `auto`. `settings` are such as `decoding.threshold=0.4`.
        """
        root = Path(model or DIARIZATION)
        names = read_config(root).domains
        if domain not in (AUTO_DOMAIN, SOURCE_DOMAIN, *names):
            raise CrossdiarError(f"{root}: has no domain {domain}, only {', '.join([SOURCE_DOMAIN, *names])}")

        def load(path: Path, base: Path | None = None) -> Diarizer:
            network, saved = load_model(path, base)
            links = linking or saved.linking or (LinkingConfig() if embedding else None)
            saved = _with_settings(saved, decoding or saved.decoding, links, settings)
            return cls(network, saved, device, Path(embedding) if embedding else embedding_of(path, saved))

        diarizer = load(root / DOMAINS / domain, root) if domain in names else load(root)
        diarizer.domains = {name: load(root / DOMAINS / name, root) for name in names if domain == AUTO_DOMAIN}
        return diarizer

    @property
    def sample_rate(self) -> int:
        """The highest that any of its networks hears."""
        return max(self.config.features.sample_rate, self.extractor.fbank.config.sample_rate if self.extractor else 0)

    def __call__(
        self,
        audio: Audio,
        num_speakers: int | None = None,
        max_speakers: int | None = None,
        channel: int | None = None,
        *,
        sample_rate: int | None = None,
        channels_are_speakers: bool = False,
        track: int | None = None,
    ) -> Diarization:
        """The turns of an audio file, or of an array of samples at `sample_rate`."""
        source = as_audio(audio, sample_rate, track)
        self.check_options(num_speakers, max_speakers, channel, channels_are_speakers)
        if channels_are_speakers:
            return self.by_channel(source)
        return self.decode(self.segment(source, channel), str(source), num_speakers, max_speakers)

    def check_options(
        self, num_speakers: int | None, max_speakers: int | None, channel: int | None, channels_are_speakers: bool
    ) -> None:
        if channels_are_speakers and (num_speakers or max_speakers or channel):
            raise CrossdiarError("where the channels are the speakers, no channel or count of speakers can be chosen")
        if any(count is not None and count < 1 for count in (num_speakers, max_speakers)):
            raise CrossdiarError("a count of speakers is 1 or more")
        if num_speakers and max_speakers and num_speakers > max_speakers:
            raise CrossdiarError(f"{num_speakers} speakers are more than the {max_speakers} that are allowed at most")
        if num_speakers and not self.extractor and num_speakers > (most := self.config.model.num_speakers):
            raise CrossdiarError(f"this model tells at most {most} speakers apart; train one for {num_speakers}")

    def segment(
        self, source: AudioSource | Samples, channel: int | None = None, meter: Meter | None = None
    ) -> Segmented:
        meter = meter or Meter()

        def features(fbank: Fbank, meter: Meter) -> Iterator[Tensor]:
            return fbank.of_blocks(meter.watch(read_blocks(source, fbank.config.sample_rate, channel)))

        other = features(self.extractor.fbank, Meter()) if self.extractor and not self._shares_features else None
        output, domain = self._hear_in_domain(features(self._fbank, meter), other)
        return Segmented(output, meter.seconds, domain)

    def segment_folder(
        self, folder: DataFolder, names: Sequence[str], channel: int | None = None
    ) -> Iterator[tuple[str, Segmented]]:
        """From stored features where the folder has this model's. Recordings that fail are named at the end."""
        usable = not channel and self._shares_features and has_features(folder.path, self.config.features)
        store = FeatureStore(folder.path) if usable else None

        def hear(name: str) -> Segmented:
            if store and name in store.frames and name in folder.durations:
                features = torch.from_numpy(store.read(name)).to(self._fbank.window.device)
                output, domain = self._hear_in_domain(iter([features]))
                return Segmented(output, folder.durations[name], domain)
            return self.segment(folder.audio[name], channel)

        return each_recording(names, hear, "diarizing")

    def posteriors(self, heard: Segmented, num_speakers: int | None, max_speakers: int | None) -> np.ndarray:
        if not isinstance(heard.output, Windows):
            return heard.output
        return link(heard.output, self._in(heard.domain).config.linking or LinkingConfig(), num_speakers, max_speakers)

    def decode(
        self, heard: Segmented, name: str, num_speakers: int | None = None, max_speakers: int | None = None
    ) -> Diarization:
        output, limit = self.posteriors(heard, num_speakers, max_speakers), num_speakers or max_speakers
        result = decode(output, heard.seconds, self._in(heard.domain).config.decoding, limit)
        if num_speakers and len(result.speakers) < num_speakers:
            log.warning("%s: heard only %d of the %d speakers asked for", name, len(result.speakers), num_speakers)
        return result

    def by_channel(self, source: AudioSource | Samples) -> Diarization:
        """Each channel is one speaker, named after it."""
        if (count := count_channels(source)) < 2:
            raise CrossdiarError(f"{source}: has one channel, so its channels cannot be its speakers")
        meters = [Meter(with_levels=True) for _ in range(count)]
        heard = [self.segment(source, channel, meter) for channel, meter in enumerate(meters, 1)]
        speech = [talkers(own) if isinstance(own, Windows) else own.sum(1) for own, *_ in heard]
        own_speech = without_crosstalk(np.stack(speech, axis=1).clip(max=1), meters)
        names = [f"channel{number}" for number in range(1, count + 1)]
        return decode(own_speech, meters[0].seconds, self._in(heard[0].domain).config.decoding, names=names)

    @property
    def _shares_features(self) -> bool:
        return not self.extractor or (
            torch.equal(self.extractor.fbank.window, self._fbank.window)
            and (self.extractor.fbank.config == self.config.features)
        )

    def _in(self, domain: str | None) -> "Diarizer":
        return self.domains[domain] if domain else self

    def _hear_in_domain(
        self, blocks: Iterator[Tensor], other: Iterable[Tensor] | None = None
    ) -> tuple[np.ndarray | Windows, str | None]:
        opening = list[Tensor]()
        while self.domains and sum(map(len, opening)) < OPENING_FRAMES and (block := next(blocks, None)) is not None:
            opening.append(block)
        signatures = {name: own.config.signature for name, own in self.domains.items() if own.config.signature}
        domain = likeliest_domain(signatures, torch.cat(opening)) if sum(map(len, opening)) else None
        return self._in(domain)._run_networks(chain(opening, blocks), other), domain

    def _run_networks(self, blocks: Iterable[Tensor], other: Iterable[Tensor] | None = None) -> np.ndarray | Windows:
        """`other` has the embedding's features, where they are not the EEND's."""
        if not (self.extractor and self.config.linking):
            features = torch.cat([self._fbank.of_recording(np.zeros(0, np.float32)), *blocks])
            return posteriors(self.network, features, self.config.decoding.window_seconds)
        sizes = (self.config.linking.window_seconds, self.config.linking.hop_seconds)
        frames, hop = (round(seconds * OUTPUTS_PER_SECOND) for seconds in sizes)
        windows = cut_windows(blocks, frames, hop)
        pairs: Iterable[tuple[Window, Window]] = ((window, window) for window in windows)
        if other:
            pairs = zip(windows, cut_windows(other, frames, hop), strict=False)
        return hear_windows(self.network, self.extractor, pairs) or np.zeros((0, 1), np.float32)


def _with_settings(
    saved: PipelineConfig, decoding: DecodingConfig, linking: LinkingConfig | None, settings: Sequence[str]
) -> PipelineConfig:
    if others := [each for each in settings if not each.startswith(("decoding", "linking"))]:
        raise CrossdiarError(f"{others[0]}: only settings of decoding and linking apply here")
    if settings:
        config = load_config([], settings, Config(decoding=decoding, linking=linking or LinkingConfig()))
        decoding, linking = config.decoding, config.linking if linking else None
    return saved.model_copy(update={"decoding": decoding, "linking": linking})
