# A speaker model for a GPU and a corpus like 3D-Speaker. All else is the default of the verification section.
features: {sample_rate: 16000}
source:
  speeds: [0.9, 1.0, 1.1]
