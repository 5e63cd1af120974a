#!/usr/bin/env bash
# Pins all that NAME.in needs in NAME.txt, for each NAME that is given.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../../../scripts/common.sh"
cd "$(dirname "$0")"

need_uv_and_torch
for name in "$@"; do
  "$tools/uv/bin/uv" pip compile --quiet --system-certs --python "$tools/torch/bin/python" --excludes excluded.txt \
    --no-header --no-annotate "$name.in" --output-file "$name.txt"
done
