#!/usr/bin/env bash
# A job that writes part of a dataset: one shard, resized, as the COCO folder PARTS/K-of-N. That
# appears only when it is whole, and is not made twice. See tensorutils-batch(7).
# Usage: write-part.sh SOURCE PARTS K/N
set -euo pipefail

[[ $# == 3 ]] || { echo "usage: ${0##*/} SOURCE PARTS K/N" >&2 && exit 2; }
source=$1 shard=$3 part=$2/${3/\//-of-}

[[ ! -e $part ]] || exit 0
rm -rf "$part.unfinished"
tread "$source" --shard "$shard" | taugment --letterbox 128,128 | twrite coco "$part.unfinished"
mv -T "$part.unfinished" "$part"
