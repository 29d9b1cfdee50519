# Simulated talks of benchmarks/talks.py: the turns of real meetings, with overlap and short replies.
mixtures: {dev: 18}
target_simulation:
  method: replay
  num_speakers: [2, 3, 4]
  replay_seconds: 120
  level_spread_db: 4
  reverb_probability: 0.7
  snrs: [15, 20, 30]
  variety: {same_room: 1, turn_level_db: 6}
