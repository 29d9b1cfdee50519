format: 1
kind: speaker
features:
  sample_rate: 8000
  num_bins: 24
model:
  backbone: tdnn
  channels: 4
  embedding_size: 4
  pooling: statistics
  normalization: mean
  edge_bins:
  - 0
  - 0
  depth_db: 80.0
domains:
- a
- b
classifier:
  backbone: tdnn
  channels: 4
  embedding_size: 4
  pooling: statistics
  normalization: mean
  edge_bins:
  - 0
  - 0
  depth_db: 80.0
adapters:
  block: both
  embedding: true
  code_size: 2
  bottleneck: 2
threshold: null
