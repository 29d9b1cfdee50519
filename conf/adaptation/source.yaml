# The source domain of benchmarks/adaptation.py: new speakers, in the rooms and noises that the model was trained in.
mixtures: {dev: 24, test: 32}
target_simulation:
  method: sc
  num_speakers: [2, 3, 4]
  level_spread_db: 4
  snrs: [10, 15, 20, 30, 60]
  variety: {same_room: 0.7}
