# A model and a schedule for CPUs. docs/results.md has the trials that chose them.
model:
  channels: 16
  width: 128
  blocks: 4
  heads: 4
  feed_forward: 256
  kernel: 15
  dropout: 0
source:
  speeds: [0.9, 1.0, 1.1]
mixtures: {train: 50000, dev: 100, test: 200, target: 60}
simulation:
  level_spread_db: 4
training:
  epochs: 20
  steps_per_epoch: 500
  batch_size: 8
  chunk_seconds: 32
  optimizer: muon
  learning_rate: 0.003
  schedule: linear
  warmup_steps: 100
  weight_decay: 0.05
  average_last: 1
  spec_augment: {frequency_masks: 1, frequency_bins: 8, time_masks: 0}
adaptation:
  epochs: 10
  steps_per_epoch: 30
  batch_size: 16
  chunk_seconds: 16
  optimizer: muon
  learning_rate: 0.001
  schedule: linear
  warmup_steps: 20
  average_last: 3
  domain_weight: 0.02
  domain_ramp: 1
verification:
  model: {backbone: tdnn, channels: 192, pooling: attentive, normalization: level}
  training:
    epochs: 15
    steps_per_epoch: 500
    batch_size: 160
    chunk_seconds: 1.6
    optimizer: muon
    learning_rate: 0.003
    warmup_steps: 100
    weight_decay: 0.1
    spec_augment: {frequency_masks: 1, frequency_bins: 8}
    augmentation: {reverb: 0.4, noise: 0.6, other_speaker: 0.1, equalizer_db: 6, level_db: 5, narrow_band: 0.2}
  classifier_training:
    epochs: 1
    steps_per_epoch: 500
    batch_size: 96
    chunk_seconds: 2.4
    optimizer: muon
    learning_rate: 0.005
    warmup_steps: 20
  adapter_training:
    epochs: 1
    steps_per_epoch: 400
    batch_size: 96
    chunk_seconds: 2.4
    optimizer: muon
    learning_rate: 0.01
    warmup_steps: 20
