#!/usr/bin/env bash
# A job that filters one region of a volume: the Kth of N along the first axis, into one Zarr array.
# Jobs may run at once, and again. See tensorutils-batch(7).
# Usage: filter-region.sh KERNEL SOURCE TARGET.zarr K/N
set -euo pipefail

[[ $# == 4 && $4 =~ ^(0|[1-9][0-9]*)/([1-9][0-9]*)$ && ${4%/*} -lt ${4#*/} ]] ||
    { echo "usage: ${0##*/} KERNEL SOURCE TARGET.zarr K/N" >&2 && exit 2; }
kernel=$1 source=$2 target=$3 k=${4%/*} n=${4#*/}

# A job would take the results of another for its input.
[[ ! $source -ef $target ]] || { echo "${0##*/}: SOURCE and TARGET must differ" >&2 && exit 2; }

length=$(tmath 'len(x)' "$source" --format csv)
halo=$(tmath 'len(x) // 2' "$kernel" --format csv)
first=$((length * k / n)) end=$((length * (k + 1) / n))
low=$((first > halo ? first - halo : 0))
((first < end)) || exit 0

tmath "x[$low:$((end + halo))]" "$source" |
    tconv -w "$kernel" --pad same --border edge |
    tmath "x[$((first - low)):$((end - low))]" -o "$target" --at "$first" --whole "$source"
