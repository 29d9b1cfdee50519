# Laid over the network's config for --backbone large: adapters on frozen CAM++, within minutes on a CPU.
features: {sample_rate: 16000}
source:
  speeds: [1.0]
verification:
  classifier_training:
    {epochs: 1, steps_per_epoch: 250, batch_size: 64, chunk_seconds: 2.5, optimizer: muon, learning_rate: 0.005, warmup_steps: 20}
  adapters: {block: frame, bottleneck: 64}
  cache: {crops: 6000}
  adapter_training:
    epochs: 1
    steps_per_epoch: null # one pass over the cache
    batch_size: 24
    chunk_seconds: 2.5
    optimizer: adam
    learning_rate: 0.002
    warmup_steps: 8
    weight_decay: 0
    margin: 0.15
    scale: 16
  control_learning_rate: 0.00005
