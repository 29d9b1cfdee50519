# Simulated talks of benchmarks/talks.py: halfway through, everyone's session, level and room change.
mixtures: {dev: 12}
target_simulation:
  method: sc
  num_speakers: [1, 2, 2]
  level_spread_db: 6
  reverb_probability: 0.5
  snrs: [15, 20, 30]
  variety: {same_room: 0.5}
