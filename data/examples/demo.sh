#!/usr/bin/env bash
# Puts a photograph out of focus, as a lens would: a convolution with a disk. Then augments a tiny
# detection set, and draws it with its boxes in PICTURE-boxes.png. Last, classifies twelve pictures
# with an ONNX model, and draws them with its answers in PICTURE-model.png.
# Usage: demo.sh [PICTURE.png]
set -euo pipefail

picture=$(realpath -m "${1:-demo.png}")
sheet=${picture%.*}-boxes.png
answers=${picture%.*}-model.png
cd "$(dirname "$0")/.."

(
    set -x
    tcast f32 --rescale photos/cat.png |
        tconv -v -w kernels/disk15.csv --pad same --border reflect |
        tcast u8 --rescale -o "$picture"

    tread detection |
        taugment --seed 1 --copies 4 --letterbox 256,256 --prob .5 --hflip --rotate -12:12 \
            --zoom .9:1.3 --gain .8:1.2 --saturation .6:1.4 --fill 114 --min-visible .3 |
        tshow --columns 4 -o "$sheet"

    tread fashion --channels 1 --classes models/fashion.txt | tcast f32 --rescale |
        tnet models/fashion.onnx | tmath 'label = argmax(x)' | tfield --drop x |
        tshow --columns 6 -o "$answers"
)
echo "Look at $picture, and compare it with $PWD/photos/cat.png"
echo "Look at $sheet: the model-labelled boxes of $PWD/detection have moved with the pixels"
echo "Look at $answers: each picture has its file's name, and then the model's answer"
