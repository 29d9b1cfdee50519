# CB-EEND. It has the sizes of paper.yaml, which it is laid over.
model: {architecture: cb}
