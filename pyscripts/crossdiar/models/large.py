"""The settings of the large model, which is pyannote's segmentation-3.0 with 3D-Speaker's CAM++.

Their makers' files have no settings. These were chosen on the dev sets of docs/results.md.
"""

from crossdiar.config import AdaptationConfig, DecodingConfig, FeatureConfig
from crossdiar.config.diarization import LinkingConfig
from crossdiar.config.verification import SpeakerModelConfig
from crossdiar.models.schema import PipelineConfig, PyanNetConfig, SpeakerConfig

FEATURES = FeatureConfig(sample_rate=16000, num_bins=80)
PIPELINE = PipelineConfig(
    features=FEATURES,
    model=PyanNetConfig(),
    decoding=DecodingConfig(
        threshold=0.55, overlap_threshold=0.45, median_frames=5, bridge_seconds=0.9, min_speech_seconds=0.1
    ),
    linking=LinkingConfig(window_seconds=10, hop_seconds=5),
    adaptation=AdaptationConfig(
        epochs=4,
        steps_per_epoch=25,
        batch_size=8,
        chunk_seconds=10,
        learning_rate=0.0005,
        schedule="linear",
        warmup_steps=10,
        average_last=1,
        equal_exposure=True,
        domain_weight=0.02,
        domain_ramp=1,
    ),
)
EMBEDDING = SpeakerConfig(
    features=FEATURES,
    # Its maker floors the features at a fixed level, which for speech of usual loudness is about this depth.
    model=SpeakerModelConfig(backbone="campplus", channels=128, normalization="mean", depth_db=60),
    threshold=0.7,
    distance=0.17,
    utterance_depth_db=100,  # a shallower floor flattens the empty band of narrow-band audio, which makes voices alike
)
