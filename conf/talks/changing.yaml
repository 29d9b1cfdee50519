# Simulated talks of benchmarks/talks.py: each person has two tracks, with another session, level and room in each.
mixtures: {dev: 12}
target_simulation:
  method: sc
  num_speakers: [2, 4]
  level_spread_db: 8
  reverb_probability: 0.5
  snrs: [15, 20, 30]
