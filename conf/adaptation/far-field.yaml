# A simulated target of benchmarks/adaptation.py: two to four speakers, far from a microphone in a noisy room.
mixtures: {target: 14, dev: 24, test: 96}
target_simulation:
  method: sc
  num_speakers: [2, 3, 4]
  level_spread_db: 6
  reverb_probability: 1
  snrs: [0, 5, 10, 15]
  variety: {same_room: 0.7}
