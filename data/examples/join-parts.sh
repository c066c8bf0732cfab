#!/usr/bin/env bash
# Joins the N parts that write-part.sh made into one dataset of any KIND that twrite knows, in the
# order of a single run. Pictures are copied as they are. See tensorutils-batch(7).
# Usage: join-parts.sh PARTS N KIND PATH
set -euo pipefail

[[ $# == 4 && $2 =~ ^[1-9][0-9]*$ ]] || { echo "usage: ${0##*/} PARTS N KIND PATH" >&2 && exit 2; }
parts=$1 count=$2 kind=$3 path=$4

lists=$(mktemp -d)
trap 'rm -r "$lists"' EXIT
streams=()
for ((k = 0; k < count; k++)); do
    tread --no-images "$parts/$k-of-$count" -o "$lists/$k.npys"
    streams+=("$lists/$k.npys")
done
tbatch --interleave "${streams[@]}" | twrite "$kind" "$path"
