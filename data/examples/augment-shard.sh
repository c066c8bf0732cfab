#!/usr/bin/env bash
# A job that writes a file for each sample: one shard of a dataset, augmented, as FOLDER/KEY.npz.
# Run again, it does only what is missing. See tensorutils-batch(7).
# Usage: augment-shard.sh SOURCE FOLDER K/N
set -euo pipefail

[[ $# == 3 ]] || { echo "usage: ${0##*/} SOURCE FOLDER K/N" >&2 && exit 2; }
source=$1 files="$2/{key}.npz" shard=$3

tread "$source" --shard "$shard" --unless "$files" |
    taugment --seed 1 --letterbox 128,128 --prob .5 --hflip --gain .8:1.2 -o "$files"
