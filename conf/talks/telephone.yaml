# Simulated talks of benchmarks/talks.py: a narrow line, with a codec and some noise.
mixtures: {dev: 24, test: 12}
target_simulation:
  method: sc
  num_speakers: [1, 2, 3, 4, 5, 6]
  level_spread_db: 4
  reverb_probability: 0.3
  snrs: [10, 15, 20, 30]
  variety:
    channels: [{band: [300, 3400], codec: gsm}, {band: [300, 3400], codec: mu-law}]
