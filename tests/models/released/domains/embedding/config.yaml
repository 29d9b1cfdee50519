format: 1
kind: speaker
features:
  sample_rate: 8000
  num_bins: 80
model:
  backbone: tdnn
  channels: 192
  embedding_size: 192
  pooling: statistics
  normalization: level
  edge_bins:
  - 2
  - 2
  depth_db: 65.0
domains: []
classifier: null
adapters: null
threshold: 0.3
