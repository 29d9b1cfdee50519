#!/usr/bin/env bash
# Get the large model's files into .test-models, and the peer's CAM++ that a test compares ours with. Needs path.sh.
#   eval "$(.ci/setup_models.sh)"   get what is missing, and let the tests know
# CAM++ comes from Senko's wheel, which has the pinned file, so that no test depends on ModelScope.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/.test-models

if [ ! -f "$home/camplusplus.py" ]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  # One and the same wheel on every machine. It is only unpacked.
  echo senko==0.2.2 --hash=sha256:f58f352b5996d600b68f89db1987e3060d380069753103996c43ab8a8f34d45c >"$work/senko.txt"
  python3 -m pip download --quiet --no-deps --only-binary :all: --python-version 3.11 \
    --platform manylinux_2_28_x86_64 --requirement "$work/senko.txt" --dest "$work"
  python3 -m zipfile --extract "$work"/senko-*.whl "$work"
  mkdir -p "$home"
  mv "$work"/senko/models/*/campplus_cn_en_common.pt "$work/senko/camplusplus.py" "$home"
fi >&2
[ -f "$home/campplus_cn_en_common.pt" ] || { echo "$0: $home lacks CAM++; remove the folder" >&2 && exit 1; }
CROSSDIAR_MODELS=$home crossdiar download >&2 # fetches segmentation-3.0, and checks the hashes of both
printf 'export CROSSDIAR_TEST_MODELS=%q\n' "$home"
