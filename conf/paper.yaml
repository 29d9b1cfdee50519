# BSAC-EEND and DANN as the paper has them. docs/methods.md says which values are the paper's and which are ours.
model:
  channels: 64
  width: 256
  blocks: 4
  heads: 4
  feed_forward: 1024
  kernel: 31
  dropout: 0.1
source:
  speeds: [1.0]
mixtures: {train: 100000, dev: 500, test: 500, target: 200}
simulation:
  level_spread_db: null
  reverb_probability: 0.5
  snrs: [5, 10, 15, 20]
training:
  epochs: 100
  steps_per_epoch: null
  batch_size: 64
  chunk_seconds: 50
  optimizer: adam
  learning_rate: 0.000395
  schedule: noam
  warmup_steps: 25000
  weight_decay: 0
  average_last: 10
  spec_augment: {frequency_masks: 2, frequency_bins: 8, time_masks: 2, time_frames: 40}
adaptation:
  epochs: 100
  steps_per_epoch: null
  batch_size: 64
  chunk_seconds: 50
  optimizer: adam
  learning_rate: 0.0001
  schedule: milestones
  milestones: [5, 10, 30, 40]
  warmup_steps: 0
  average_last: 10
  target_share: 0.5
  equal_exposure: false
  dann_rate_factor: 1
  domain_weight: 0.1
  domain_ramp: 0.05
  pooling: attentive
