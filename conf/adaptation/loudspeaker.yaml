# A simulated target of benchmarks/adaptation.py: two or three speakers in a room, through a device and a narrow band.
mixtures: {target: 16, dev: 26, test: 96}
target_simulation:
  method: sc
  num_speakers: [2, 3]
  level_spread_db: 4
  reverb_probability: 1
  snrs: [5, 10, 15]
  channel: {band: [500, 2500], codec: mu-law}
  variety: {same_room: 1}
