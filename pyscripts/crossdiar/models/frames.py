"""How every EEND takes its Fbank. The stages that feed it need to know this without importing torch."""

SUBSAMPLING = 10  # Fbank frames to one of the output
# About the quantisation noise of 16-bit audio. Digital silence lies far lower, and would drag the mean down.
FEATURE_FLOOR = -2.0
