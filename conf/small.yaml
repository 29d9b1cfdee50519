# A model and a schedule for CPUs. docs/methods.md says how they were chosen.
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
  equal_exposure: true
  domain_weight: 0.02
  domain_ramp: 1
