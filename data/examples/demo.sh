#!/usr/bin/env bash
# Puts a photograph out of focus, as a lens would: a convolution with a disk.
# Usage: demo.sh [PICTURE.png]
set -euo pipefail

picture=$(realpath -m "${1:-demo.png}")
cd "$(dirname "$0")/.."

(
    set -x
    tcast f32 --rescale photos/cat.png |
        tconv -v -w kernels/disk15.csv --pad same --border reflect |
        tcast u8 --rescale -o "$picture"
)
echo "Look at $picture, and compare it with $PWD/photos/cat.png"
