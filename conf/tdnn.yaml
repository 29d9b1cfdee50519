# A speaker model and schedules for CPUs. The included embedding is this one.
source:
  speeds: [0.9, 1.0, 1.1]
verification:
  model: {backbone: tdnn, channels: 192, pooling: statistics, normalization: level, edge_bins: [2, 2], depth_db: 65}
  training:
    epochs: 11
    steps_per_epoch: 500
    batch_size: 160
    chunk_seconds: 1.6
    optimizer: muon
    learning_rate: 0.004
    warmup_steps: 100
    weight_decay: 0.4
    margin_ramp: 0.4
    scale: 16
    augmentation:
      {reverb: 0.25, noise: 0.45, snr: [6, 30], other_speaker: 0.03, equalizer_db: 1, level_db: 3, narrow_band: 0.12}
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
    batch_size: 112
    chunk_seconds: 2
    optimizer: muon # for the control: adapters have no matrices for it, and learn with Adam
    learning_rate: 0.01
    warmup_steps: 20
    weight_decay: 0.2
    margin: 0.3
    scale: 10
  control_learning_rate: 0.001
