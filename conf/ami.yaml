# Laid over paper.yaml: wide-band meetings of four, scored with no collar as is usual on AMI.
features: {sample_rate: 16000}
model: {num_speakers: 4}
mixtures: {train_hours: 2480} # as for CALLHOME
scoring: {collar: 0, ignore_overlaps: false}
