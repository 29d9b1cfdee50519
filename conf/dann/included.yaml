# How benchmarks/dann.py adapts the included model. Its search sets the rates and lambda.
adaptation:
  epochs: 1
  steps_per_epoch: 80
  batch_size: 4
  chunk_seconds: 12
  optimizer: muon
  schedule: linear
  warmup_steps: 10
  average_last: 1
  equal_exposure: true
  domain_ramp: 1
