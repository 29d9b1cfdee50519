# A simulated telephone domain as the target of egs/tables, for want of CALLHOME. Give it as --train-config.
mixtures: {train: 30000, dev: 40, target: 48, test: 48}
target_simulation:
  method: sc
  level_spread_db: 4
  reverb_probability: 0.5
  snrs: [5, 10, 15, 20]
  channel: {band: [300, 3400], codec: gsm}
training: {epochs: 6}
adaptation: {epochs: 5, average_last: 2}
