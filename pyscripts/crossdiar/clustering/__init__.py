"""From embeddings to cluster labels: arrays in, labels out. No torch."""
