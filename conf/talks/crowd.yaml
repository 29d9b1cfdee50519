# Simulated talks of benchmarks/talks.py: many speakers.
mixtures: {dev: 2}
target_simulation:
  method: sc
  num_speakers: [16, 40]
  level_spread_db: 3
  reverb_probability: 0.3
  snrs: [20, 30]
