# x-vector clustering, with the embedding at its published size. Lay it over paper.yaml.
model: {num_speakers: 1, channels: 16, width: 128, blocks: 2, feed_forward: 256} # an EEND of one output detects speech
training: {epochs: 10, warmup_steps: 2500, average_last: 3}
linking: {method: agglomerative, distance: 0.7}
verification:
  model: {backbone: xvector, channels: 512, embedding_size: 512, pooling: statistics, normalization: mean}
