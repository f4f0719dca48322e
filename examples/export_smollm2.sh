#!/usr/bin/env bash
# Downloads SmolLM2-135M-Instruct and exports it to 4 bits with onnxruntime-genai's model builder.
# "dml" only chooses the form of the graph; no GPU is needed.
# A second argument names another model, or the folder of a checkpoint.
#
#   examples/export_smollm2.sh build/smollm2-int4
#   build/bin/npuc compile build/smollm2-int4 -o build/smollm2-npu
set -euo pipefail
output=$(realpath -m "${1:?usage: export_smollm2.sh OUTPUT_FOLDER [MODEL]}")
model=${2:-HuggingFaceTB/SmolLM2-135M-Instruct}
# ./dev runs in the root of the checkout.
[[ ! -d $model ]] || model=$(realpath "$model")
cache=$(mktemp -d)
trap 'rm -rf "$cache"' EXIT

"$(dirname "$0")/../dev" builder \
  -m "$model" -p int4 -e dml -o "$output" -c "$cache" \
  --extra_options hf_token=false
