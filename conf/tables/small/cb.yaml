# CB-EEND. It has the sizes of small.yaml, which it is laid over.
model: {architecture: cb}
