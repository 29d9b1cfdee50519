"""Audio, labels, data folders and features."""
