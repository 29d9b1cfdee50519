# x-vector clustering for CPUs. Lay it over small.yaml. Its two networks together train about as long as that one.
model: {num_speakers: 1, blocks: 2} # an EEND of one output detects speech
training: {epochs: 1}
linking: {method: agglomerative, distance: 0.7}
verification:
  model: {backbone: xvector, channels: 128, embedding_size: 128, pooling: statistics, normalization: mean}
  training:
    epochs: 5
    steps_per_epoch: 500
    batch_size: 128
    chunk_seconds: 1.5
    optimizer: muon
    learning_rate: 0.004
    warmup_steps: 100
    weight_decay: 0.1
    augmentation: {reverb: 0.5, noise: 0.6, narrow_band: 0.3}
