format: 2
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
whitenings: 0
threshold: 0.8
distance: 0.24
utterance_depth_db: null
