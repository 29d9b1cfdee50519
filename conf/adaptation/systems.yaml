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
    default + voices: --method auto+voices
    default + settings: --method auto+settings
    default + dann: --method auto+dann --source {source}
    default, in adapters: --method adapters
    default, twice the steps: --set adaptation.epochs=10
    default, Senko as teacher: --teacher {teacher}
  with labels:
    finetune: --method finetune
    finetune, a quarter of the rate: --method finetune --set adaptation.learning_rate=0.000125
    finetune, twice the rate: --method finetune --set adaptation.learning_rate=0.001
    finetune, twice the steps: --method finetune --set adaptation.epochs=10
    default: ""
    default + voices: --method auto+voices
    default, twice the rate: --set adaptation.learning_rate=0.001
    default, twice the steps: --set adaptation.epochs=10
final: # on the test sets, with three seeds. The first system with labels is the baseline of the others
  without labels:
    control: --target {source} --method finetune --labels auto --no-tuning
    default: ""
  with labels:
    finetune: --method finetune
    default: ""
