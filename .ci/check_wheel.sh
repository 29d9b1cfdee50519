#!/usr/bin/env bash
# Build the wheel, and use it where neither the checkout nor path.sh can help. Its dependencies are those of .venv.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${CROSSDIAR_ENV:-$root/.venv}/bin/python3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/source" "$work/my files"

# From a copy, so that neither an earlier build's files nor untracked ones get in.
(cd "$root" && git ls-files -z | tar --null -T - -cf -) | tar -C "$work/source" -xf -
unset PYTHONPATH
export PIP_NO_INDEX=1 HF_HUB_OFFLINE=1 CROSSDIAR_MODELS=$work/no-models # no network: the included model stands in
"$python" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work" "$work/source"
"$python" -m pip install --quiet --no-deps --target "$work/installed" "$work"/crossdiar-*.whl
rm -r "$work/source"
export PYTHONPATH=$work/installed PATH=$work/installed/bin:/usr/bin:/bin
cd "$work/my files"

brief='{epochs: 1, steps_per_epoch: 2, batch_size: 2}'
crossdiar voices corpus --job 1/60
crossdiar pack speech corpus/speech bank
crossdiar simulate plans --speech bank --set mixtures.train=3
crossdiar render plans calls
crossdiar pretrain --source plans --out trained --config small --set "training=$brief"
crossdiar adapt --target calls --labels none --out adapted --always-keep --set "adaptation=$brief" | grep ^Adapted
crossdiar diarize calls --model adapted -o calls.rttm
crossdiar score -r calls/rttm -s calls.rttm --metrics der | grep OVERALL
voices=(corpus/speech/*/*.wav)
crossdiar verify "${voices[0]}" "${voices[1]}"
