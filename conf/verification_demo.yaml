# Laid over tdnn.yaml: a smaller model and shorter schedules, so that the demo ends within minutes on two cores.
source:
  speeds: [1.0]
verification:
  model: {channels: 64, embedding_size: 64}
  training: {epochs: 1, steps_per_epoch: 300, batch_size: 96, learning_rate: 0.01, warmup_steps: 20}
  classifier: {channels: 32}
  classifier_training: {steps_per_epoch: 100, learning_rate: 0.01}
  adapter_training: {steps_per_epoch: 80}
  control_learning_rate: 0.002
  domains: {utterances_per_session: 2, most_trials: 20000}
