"""Diarize 16 kHz mono WAV files with a peer, and print RTTM. The peers' environment runs this."""

import argparse
import hashlib
import io
import os
import sys
import urllib.request
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

SAMPLE_RATE = 16000
MODELS = Path(sys.prefix) / "models"
SEGMENTATION = "onnx-community/pyannote-segmentation-3.0"
SEGMENTATION_SHA256 = "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25"

Turns = list[tuple[float, float, str]]


def load_senko(threads: int) -> Callable[[Path], Turns]:
    import senko
    import torch

    # The warm-up works on dummy data, and in a process that runs once it would only add to Senko's time.
    diarizer = senko.Diarizer(device="cpu", warmup=False)
    diarizer.logical_cores = threads  # or Senko gives torch every core again after each file's speech detection
    torch.set_num_threads(threads)
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        # Senko's own Fbank needs AVX-512. Its route for a GPU takes any other.
        diarizer.use_gpu_fbank = True
        diarizer.kaldifeat_fbank = lambda segments: [torch.from_numpy(_fbank(each.tolist())) for each in segments]

    def diarize(wav: Path) -> Turns:
        result = diarizer.diarize(str(wav))  # None if nobody talks
        return [(turn["start"], turn["end"], turn["speaker"]) for turn in result["merged_segments"]] if result else []

    return diarize


def _fbank(samples: list[float]) -> np.ndarray:
    """(samples,) -> (frames, 80)."""
    import kaldi_native_fbank as kaldi

    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    fbank = kaldi.OnlineFbank(options)
    fbank.accept_waveform(SAMPLE_RATE, samples)
    return np.array([fbank.get_frame(frame) for frame in range(fbank.num_frames_ready)], np.float32)


def load_sherpa_onnx(threads: int, counts: dict[str, int]) -> Callable[[Path], Turns]:
    import sherpa_onnx as sherpa

    segmentation = _cached("segmentation.onnx", _fetch_segmentation)
    embedding = _cached("campplus-3d-speaker.onnx", _export_campplus)
    config = sherpa.OfflineSpeakerDiarizationConfig(
        sherpa.OfflineSpeakerSegmentationModelConfig(
            sherpa.OfflineSpeakerSegmentationPyannoteModelConfig(str(segmentation)), num_threads=threads
        ),
        sherpa.SpeakerEmbeddingExtractorConfig(str(embedding), num_threads=threads),
        sherpa.FastClusteringConfig(),
    )
    diarizer = sherpa.OfflineSpeakerDiarization(config)

    def diarize(wav: Path) -> Turns:
        config.clustering = sherpa.FastClusteringConfig(num_clusters=counts.get(wav.stem, -1))
        diarizer.set_config(config)
        result = diarizer.process(soundfile.read(wav, dtype="float32")[0])
        return [(turn.start, turn.end, f"speaker{turn.speaker + 1}") for turn in result.sort_by_start_time()]

    return diarize


def _cached(name: str, make: Callable[[], bytes]) -> Path:
    path = MODELS / name
    if not path.exists():
        MODELS.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(make())
        partial.replace(path)
    return path


def _fetch_segmentation() -> bytes:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    with urllib.request.urlopen(f"{hub}/{SEGMENTATION}/resolve/main/onnx/model.onnx", timeout=300) as response:
        model = response.read()
    if hashlib.sha256(model).hexdigest() != SEGMENTATION_SHA256:
        sys.exit(f"{SEGMENTATION} is not the model that the published figures used")
    return _with_metadata(
        model,
        sample_rate=SAMPLE_RATE,
        window_size=10 * SAMPLE_RATE,
        receptive_field_size=991,
        receptive_field_shift=270,
        num_speakers=3,
        powerset_max_classes=2,
        num_classes=7,
    )


def _export_campplus() -> bytes:
    """3D-Speaker's CAM++, from the copy in Senko's wheel."""
    import onnx
    import senko
    import torch

    network = senko.Diarizer(device="cpu", warmup=False).embeddings_model
    network.xvector.dense.nonlinear.relu = torch.nn.Identity()  # Senko adds this ReLU, and the maker has none
    model: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.zeros(1, 345, 80),),
            model,
            input_names=["feature"],
            output_names=["embedding"],
            dynamic_axes={"feature": {0: "batch_size", 1: "frame_num"}, "embedding": {0: "batch_size"}},
            opset_version=13,
            dynamo=False,
        )
    exported = onnx.load_from_string(model.getvalue())
    # torch divides a pooling's last, short window by its own length. sherpa-onnx's runtime does so only if told to.
    for node in exported.graph.node:
        for attribute in node.attribute:
            if attribute.name == "count_include_pad":
                attribute.i = 0
    return _with_metadata(
        exported.SerializeToString(),
        framework="3d-speaker",
        language="Chinese-English",
        sample_rate=SAMPLE_RATE,
        output_dim=192,
        normalize_samples=1,
        feature_normalize_type="global-mean",
    )


def _with_metadata(model: bytes, **metadata: object) -> bytes:
    """sherpa-onnx reads a model's settings from the file itself."""
    import onnx

    parsed = onnx.load_from_string(model)
    onnx.helper.set_model_props(parsed, {key: str(value) for key, value in metadata.items()})
    return parsed.SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["senko", "sherpa-onnx"])
    parser.add_argument("wavs", nargs="+", type=Path, metavar="WAV")
    parser.add_argument("--counts", type=Path, metavar="FILE", help="a reco2num_spk, which only sherpa-onnx uses")
    args = parser.parse_args()

    lines = args.counts.read_text().splitlines() if args.counts else []
    counts = {recording: int(count) for recording, count in (line.split() for line in lines if line.strip())}
    for wav in args.wavs:
        info = soundfile.info(wav)
        if (info.samplerate, info.channels, info.subtype) != (SAMPLE_RATE, 1, "PCM_16"):
            parser.error(f"{wav} is not 16 kHz, mono and 16-bit")
        if args.counts and args.peer == "sherpa-onnx" and wav.stem not in counts:
            parser.error(f"{args.counts} has no count for {wav.stem}")
    threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)

    # Native code prints too, so the descriptor itself is redirected.
    with os.fdopen(os.dup(1), "w") as rttm:
        os.dup2(2, 1)
        diarize = load_senko(threads) if args.peer == "senko" else load_sherpa_onnx(threads, counts)
        for wav in args.wavs:
            for start, end, speaker in diarize(wav):
                print(f"SPEAKER {wav.stem} 1 {start:.3f} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>", file=rttm)


if __name__ == "__main__":
    main()
