"""Segmentation and embedding in torch: on a GPU, and for the networks that have no graph for onnxruntime."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.compute import Array, autocast, choose_precision
from crossdiar.config import FeatureConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models import pyannet
from crossdiar.models.eend import Eend
from crossdiar.models.speaker import with_known
from crossdiar.models.speaker_folder import SpeakerModel
from crossdiar.pipeline.embedding import BACKBONE_NAMES
from crossdiar.pipeline.segmentation import EendSegmenter, Run, Segmentation
from crossdiar.pipeline.transform import Transform
from crossdiar.pipeline.windows import Block

_PADDING_STEP = 16  # frames: each new shape costs the bfloat16 kernels a compilation
_FLOAT32_CHUNKS = 8  # at once on a CPU, where CAM++'s maps for a whole block take too much memory


def in_torch(network: Callable[[Tensor], Tensor], device: str) -> Run:
    precision = choose_precision("auto", where := torch.device(device))

    @torch.inference_mode()
    def run(inputs: Array) -> np.ndarray:
        with autocast(where, precision):
            return network(torch.as_tensor(inputs)).float().cpu().numpy()

    return run


class TorchEendSegmenter(EendSegmenter):
    def __init__(self, network: Eend, features: FeatureConfig, device: str) -> None:
        self.network = network.to(device).eval()
        run, fbank = in_torch(network.activity, device), Fbank(features, device=device)
        super().__init__(run, network.config.architecture, fbank)


class PyanNetSegmenter:
    name, sample_rate, frame_rate = "segmentation-3.0", pyannet.SAMPLE_RATE, pyannet.PyanNet.frame_rate
    fbank: Fbank | None = None

    def __init__(self, network: pyannet.PyanNet, device: str) -> None:
        self.network, self.device = network.to(device).eval(), device
        self.run = in_torch(lambda bands: network.classify(network.encode(bands)), device)

    @torch.inference_mode()
    def __call__(self, block: Block) -> Segmentation:
        windows, overhang = block.windows, pyannet.REACH_SAMPLES - pyannet.FRAME_SAMPLES
        length = max(windows.frames, 2) * pyannet.FRAME_SAMPLES + overhang  # its normalisation needs two frames
        # A frame reaches past its own samples on both sides, so half the overhang in front centres it on them.
        samples = F.pad(torch.from_numpy(block.samples(self.sample_rate)), (overhang // 2, length)).to(self.device)
        firsts = (windows.starts - windows.starts[0]) * pyannet.FRAME_SAMPLES
        classes = self.run(self.network.bands(samples[None, : firsts[-1] + length], firsts.tolist(), length))
        return Segmentation(windows, np.exp(classes[:, : windows.frames]) @ pyannet.POWERSET)


class TorchExtractor:
    def __init__(self, model: SpeakerModel, device: str) -> None:
        config, self.device = model.config, torch.device(device)
        self.name, self.fbank = BACKBONE_NAMES[config.model.backbone], Fbank(config.features, device=device)
        self.transform = Transform.of(config, model.state_dict())
        self.model, self.precision = model.to(device).eval(), choose_precision("auto", self.device)
        self.domains, self.threshold = config.domains, config.threshold

    @property
    def checksum(self) -> str:
        return self.model.checksum()

    @torch.inference_mode()
    def of_items(self, items: Sequence[Array], known: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        features = nn.utils.rnn.pad_sequence(list(map(torch.as_tensor, items)), batch_first=True)
        features = F.pad(features, (0, 0, 0, -features.shape[1] % _PADDING_STEP))
        lengths, network = torch.tensor([len(item) for item in items], device=self.device), self.model.network
        with autocast(self.device, self.precision):
            guesses = self.model.domains(features, lengths)
            labels = None if guesses is None else with_known(guesses, torch.tensor(known, device=self.device))
            embeddings = network.embed(network.normalize(features, lengths), lengths, labels)
        return embeddings.float().cpu().numpy(), np.zeros((len(items), 0)) if guesses is None else guesses.cpu().numpy()

    @torch.inference_mode()
    def of_chunks(self, features: Array) -> np.ndarray:
        size = _FLOAT32_CHUNKS if (self.device.type, self.precision) == ("cpu", torch.float32) else len(features)
        with autocast(self.device, self.precision):
            embeddings = [self.model.embed_chunks(some) for some in torch.as_tensor(features).split(size)]
        return torch.cat(embeddings).float().cpu().numpy()
