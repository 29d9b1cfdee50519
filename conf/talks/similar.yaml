# Simulated talks of benchmarks/talks.py: two like voices on one narrow line, with the turns of real consultations.
mixtures: {dev: 24}
target_simulation:
  method: replay
  num_speakers: [2]
  level_spread_db: 1
  reverb_probability: 0.5
  snrs: [10, 15, 20]
  channel: {band: [300, 3000], codec: gsm}
  variety: {same_room: 1, similar_voices: 1}
