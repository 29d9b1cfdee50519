# Enough to pass through every stage, and to learn nothing.
model: {channels: 4, width: 16, blocks: 1, heads: 2, feed_forward: 16, kernel: 3}
mixtures: {train: 8, dev: 2}
simulation: {utterances: [2, 3], mean_silence: 1}
training: {epochs: 1, steps_per_epoch: 2, batch_size: 2, chunk_seconds: 3, average_last: 1}
adaptation: {epochs: 1, steps_per_epoch: 2, batch_size: 2, chunk_seconds: 3, average_last: 1}
decoding: {window_seconds: 10}
compute: {device: cpu, workers: 0}
