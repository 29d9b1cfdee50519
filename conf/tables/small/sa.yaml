# SA-EEND with about as many parameters as small.yaml, which it is laid over.
features: {num_bins: 23}
model: {architecture: sa, width: 192, blocks: 2, heads: 4, feed_forward: 768}
training: {spec_augment: {frequency_bins: 2}}
adaptation: {spec_augment: {frequency_bins: 2}}
