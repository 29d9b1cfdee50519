# Laid over paper.yaml: telephone speech, scored as published EEND results are.
features: {sample_rate: 8000}
scoring: {collar: 0.25, ignore_overlaps: false}
