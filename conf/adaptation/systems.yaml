# What benchmarks/adaptation.py runs on each target's audio: a system's options for `crossdiar adapt`.
unlabelled:
  default: ""
  student: --student included
  included alone: --model included
  self-training: --method self-training --always-keep
  matched: --method matched --always-keep
  whitening: --method whitening --always-keep
  adapters: --method adapters --always-keep
  # These are meant to do harm, which the comparison with the start has to catch.
  bad rate: --model included --set adaptation.learning_rate=0.05
  bad noise: --model included --set target_audio.degrading.snr=[-30,-20]
  bad count: --model included --num-speakers 1
labelled:
  default: ""
  finetune: --method finetune --always-keep
  long finetune: --method finetune --always-keep --set adaptation.epochs=12  # as many steps as the default
  slow finetune: --method finetune --always-keep --set adaptation.epochs=12 --set adaptation.learning_rate=0.00015
  fast finetune: --method finetune --always-keep --set adaptation.epochs=12 --set adaptation.learning_rate=0.0015
  student: --student included
  included alone: --model included
