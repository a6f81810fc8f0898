#!/usr/bin/env bash
# Remake the shipped weights and their model cards from the full corpus. It needs the `dev` extra.
# Arguments, such as --mirror DIR, go to the build. Run it again to resume.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -d releases/full ] || dokima build full "$@"
for tier in ${TIERS:-fast encoder}; do
  run=runs/$tier shipped=src/dokima/data/models/$tier
  # Status 1 means that a gate was not passed. The card says which, and is published all the same.
  dokima train releases/full --tier "$tier" --out "$run" --ledger docs/models/ledger.jsonl \
    --compare examples/zn_rules.py:judge || [ $? -eq 1 ]
  python -c 'import sys, pathlib, dokima; dokima.Detector(sys.argv[1]).model.save(pathlib.Path(sys.argv[2]))' \
    "$run" "$shipped"
  cp "$run/README.md" "docs/models/$tier.md"
done
