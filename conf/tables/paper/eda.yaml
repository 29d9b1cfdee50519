# EEND-EDA at its published size. Lay it over paper.yaml.
features: {num_bins: 23}
model: {architecture: eda, width: 256, blocks: 4, heads: 4, feed_forward: 2048}
training: {spec_augment: {frequency_bins: 2}}
adaptation: {spec_augment: {frequency_bins: 2}}
