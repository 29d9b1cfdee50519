# A simulated target of benchmarks/adaptation.py: two or three speakers close to a microphone, in noise as loud as they.
mixtures: {target: 16, dev: 26, test: 96}
target_simulation:
  method: sc
  num_speakers: [2, 3]
  level_spread_db: 4
  reverb_probability: 0
  snrs: [-5, 0, 5]
