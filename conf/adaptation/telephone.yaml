# A simulated target of benchmarks/adaptation.py: two speakers on a noisy GSM line.
mixtures: {target: 20, dev: 30, test: 96}
target_simulation:
  method: sc
  num_speakers: [2]
  level_spread_db: 4
  reverb_probability: 0.3
  snrs: [0, 5, 10, 15]
  channel: {band: [300, 3400], codec: gsm}
