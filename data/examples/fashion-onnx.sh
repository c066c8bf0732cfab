#!/usr/bin/env bash
# Makes models/fashion.onnx again, and prints its accuracy on Fashion-MNIST's test set. It needs
# Debian's dataset-fashion-mnist, and python3-onnx for the untrained graph.
# Usage: [STEPS=N] [TESTS=N] fashion-onnx.sh OUT.onnx
set -euo pipefail

out=${1:?name the model to write}
steps=${STEPS:-5000}
examples=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

pictures() {
    bash "$examples/fashion-samples.sh" "$1" | tcast f32 --rescale | tmath 'expand_dims(x, -1)'
}

"${PYTHON:-/usr/bin/python3}" "$examples/fashion-graph.py" "$examples/../models/fashion.txt" \
    "$work/untrained.onnx"

# The rate rises for a twentieth of the steps, and falls along a cosine.
pictures train |
    tbatch --seed 1 --repeat $((steps * 64 / 60000 + 1)) --shuffle 60000 --size 64 |
    tbatch --head "$steps" |
    toptim adamw -p "$work/untrained.onnx" -o "$work/weights.safetensors" \
        --lr ".002 * minimum(20 * step / $steps, 1) * (1 + cos(pi * step / $steps))" \
        --minimize "tnet '$work/untrained.onnx' | tloss softmax-ce --target @label"
tnet "$work/untrained.onnx" -p "$work/weights.safetensors" --save "$out"

pictures t10k | tbatch --head "${TESTS:-10000}" --size 250 | tnet "$out" |
    tmetric accuracy --target @label --format json
