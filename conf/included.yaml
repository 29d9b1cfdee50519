# The included diarization model, laid over small.yaml and tdnn.yaml. egs/included/run.sh trains it.
model:
  num_speakers: 3
mixtures: {train: 24000, dev: 36, test: 24}
simulation:
  method: replay
  num_speakers: [1, 2, 2, 2, 2, 3, 3, 4]
  level_spread_db: 4
  reverb_probability: 0.5
  snrs: [5, 10, 15, 20, 25, 30, 40, 60]
  variety:
    same_room: 0.7
    similar_voices: 0.6
    interlude: 0.65
    background: 0.3
    turn_level_db: 6
    channels: [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {band: [300, 3400], codec: mu-law},
               {band: [300, 3400], codec: a-law}, {band: [150, 3600]}, {band: [200, 3400], codec: gsm}]
target_simulation: # the dev and test sets: another method than in training, and other rooms and noises
  method: sc
  num_speakers: [1, 2, 3, 4, 5, 6]
  level_spread_db: 3
  snrs: [10, 15, 20, 30]
  variety: {same_room: 0.5}
training:
  epochs: 17
  learning_rate: 0.0015
  steps_per_epoch: 500
  batch_size: 24
  chunk_seconds: 12
adaptation: {epochs: 5, learning_rate: 0.0005, warmup_steps: 10, average_last: 1}
decoding: {threshold: 0.25, median_frames: 5, bridge_seconds: 1, min_speech_seconds: 0.3} # where tuning starts
