# What benchmarks/adaptation.py runs: each system's options for `crossdiar adapt`.
# {source} stands for the plans that the model was trained on, and {teacher} for the --teacher of the target.
screen: # on the dev sets, with one seed
  without labels:
    self-training: --method self-training
    matched: --method matched
    matched, with source speech: --method matched --source {source}
    whitening: --method whitening
    dann: --method dann --source {source}
    default: ""
    default + settings: --method auto+settings
    default, in adapters: --method adapters
    default, Senko as teacher: --teacher {teacher}
  with labels:
    finetune: --method finetune
    finetune, a quarter of the rate: --method finetune --set adaptation.learning_rate=0.000125
    finetune, twice the rate: --method finetune --set adaptation.learning_rate=0.001
    finetune, as many steps as the default: --method finetune --set adaptation.epochs=15
    finetune, as many steps at a quarter of the rate: --method finetune --set adaptation.epochs=15 --set adaptation.learning_rate=0.000125
    default: ""
final: # on the test sets, with three seeds. The first system with labels is the baseline of the others
  without labels:
    control: --target {source} --method finetune --labels auto --no-tuning
    default: ""
  with labels:
    finetune: --method finetune
    default: ""
