"""One training loop, with its batches, objectives and checkpoints."""
