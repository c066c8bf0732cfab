#!/usr/bin/env bash
# Writes a record of x and label for each picture in a part of Fashion-MNIST.
# Usage: [DATASET=FOLDER] fashion-samples.sh train|t10k
set -euo pipefail

part=${DATASET:-/usr/share/datasets/fashion-mnist}/$1 # Debian's dataset-fashion-mnist

tfield --add label="$part-labels-idx1-ubyte.gz" "$part-images-idx3-ubyte.gz" | tbatch --split
