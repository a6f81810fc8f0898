#!/usr/bin/env bash
# Remake the shipped weights and their model cards from the full corpus. It needs the `dev` extra.
# Arguments, such as --mirror DIR, go to the build. Run it again to resume. Each run is a look at the sealed
# rows for each tier: say in CHANGED what was changed since the last.
set -euo pipefail
cd "$(dirname "$0")/.."

round() {
  dokima train releases/full --grid "scripts/rounds/$1.toml" --out "runs/$1" "${@:2}"
}

look() {
  # Status 1 means that a gate was not passed. The card says which, and is published all the same.
  round "$@" --ledger docs/models/ledger.jsonl --changed "${CHANGED:-}" --compare examples/defender.py:judge ||
    [ $? -eq 1 ]
}

[ -d releases/full ] || dokima build full "$@"
round 1-network --from none --no-look
round 2-judge --tier encoder --from runs/1-network --no-look
round 3-judge --tier encoder --from runs/1-network --from runs/2-judge --no-look
round 4-judge --tier encoder --from runs/1-network --from runs/3-judge --no-look
round 5-network --from none --no-look
round 6-judge --tier encoder --from runs/5-network --from runs/4-judge --no-look
round 7-network --from runs/5-network --from runs/4-judge --no-look
look 8-fast --from runs/7-network
look 9-encoder --tier encoder --from runs/8-fast --from runs/6-judge

models=src/dokima/data/models
rm -rf $models
mkdir -p $models/fast $models/encoder
cp runs/8-fast/{model.json,network.onnx,tokenizer.json,linear.safetensors,seen.safetensors} $models/fast
cp runs/9-encoder/{model.json,judge*} $models/encoder # it takes the other files from fast
cp runs/8-fast/README.md docs/models/fast.md
cp runs/9-encoder/README.md docs/models/encoder.md
