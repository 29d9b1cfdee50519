# Laid over small.yaml: a smaller model and a shorter schedule, so that the demo ends within minutes on two cores.
model: {channels: 8, width: 64, blocks: 3, feed_forward: 128}
source:
  speeds: [1.0]
mixtures: {train: 5000, dev: 20, test: 150, target: 100}
simulation:
  utterances: [5, 8]
target_simulation:
  utterances: [5, 8]
  level_spread_db: 4
  reverb_probability: 1
  snrs: [5, 10]
  channel: {band: [300, 3400], codec: gsm}
training: {epochs: 8, steps_per_epoch: 100, batch_size: 12, chunk_seconds: 12, learning_rate: 0.006, warmup_steps: 30}
adaptation:
  epochs: 15
  steps_per_epoch: 30
  batch_size: 12
  chunk_seconds: 12
  learning_rate: 0.0025 # this and DANN's factor were each chosen on the dev set
  dann_rate_factor: 2.4
  average_last: 1
