# How benchmarks/dann.py adapts segmentation-3.0. The rate is the one that it comes with.
adaptation:
  epochs: 1
  steps_per_epoch: 50
  batch_size: 4
  chunk_seconds: 10
  optimizer: adam
  learning_rate: 0.0005
  schedule: linear
  warmup_steps: 10
  average_last: 1
  equal_exposure: true
  domain_ramp: 1
