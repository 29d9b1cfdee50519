# Simulated talks of benchmarks/talks.py: close microphones, and little noise.
mixtures: {dev: 24, test: 12}
target_simulation:
  method: sc
  num_speakers: [1, 2, 3, 4, 5, 6]
  level_spread_db: 3
  reverb_probability: 0
  snrs: [20, 30, 40]
