# Simulated talks of benchmarks/talks.py: everyone far from the microphone, in a noisy room.
mixtures: {dev: 24, test: 12}
target_simulation:
  method: sc
  num_speakers: [1, 2, 3, 4, 5, 6]
  level_spread_db: 6
  reverb_probability: 1
  snrs: [5, 10, 15, 20]
  variety: {same_room: 0.7}
