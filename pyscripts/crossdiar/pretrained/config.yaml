format: 2
provenance:
  method: pretrain
  target_labels: false
  tuned_on: simulated-dev, sarawak-part1, ami-clips
  dev_der: null
features:
  sample_rate: 8000
  num_bins: 80
model:
  architecture: bsac
  num_speakers: 3
  channels: 16
  width: 128
  blocks: 4
  heads: 4
  feed_forward: 256
  kernel: 15
  dropout: 0.0
decoding:
  threshold: 0.25
  overlap_threshold: null
  median_frames: 5
  bridge_seconds: 1.0
  min_speech_seconds: 0.3
  decoder: threshold
  switch_cost: 1.0
  window_seconds: 600.0
linking:
  method: refined
  num_speakers: null
  window_seconds: 12.0
  hop_seconds: 9.0
  distance: 0.24
  chance_seconds: 2.5
adaptation:
  epochs: 5
  steps_per_epoch: 30
  batch_size: 16
  chunk_seconds: 16.0
  optimizer: muon
  learning_rate: 0.0005
  schedule: linear
  warmup_steps: 10
  milestones:
  - 5
  - 10
  - 30
  - 40
  weight_decay: 0.0
  gradient_clip: 5.0
  average_last: 1
  spec_augment:
    frequency_masks: 2
    frequency_bins: 8
    time_masks: 2
    time_frames: 40
  seed: 0
  target_share: 0.5
  equal_exposure: true
  dann_rate_factor: 1.0
  domain_weight: 0.02
  domain_ramp: 1.0
  head_rate_factor: 1.0
  pooling: attentive
domains: []
adapters: null
signature: null
