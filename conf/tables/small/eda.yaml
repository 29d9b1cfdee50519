# EEND-EDA with about as many parameters as small.yaml, which it is laid over.
features: {num_bins: 23}
model: {architecture: eda, width: 128, blocks: 4, heads: 4, feed_forward: 384}
training: {spec_augment: {frequency_bins: 2}}
adaptation: {spec_augment: {frequency_bins: 2}}
