#!/usr/bin/env bash
# Runs `JOB ARGUMENT... K/N` for each K below N with GNU parallel, and fails if any of them does.
# Options for parallel, such as --jobs or --sshlogin, go in $PARALLEL. See tensorutils-batch(7).
# Usage: run-parallel.sh N JOB [ARGUMENT]...
set -euo pipefail

[[ $# -ge 2 && $1 =~ ^[1-9][0-9]*$ ]] ||
    { echo "usage: ${0##*/} N JOB [ARGUMENT]..." >&2 && exit 2; }
count=$1
shift

# There is a job for each core already.
export TU_THREADS=${TU_THREADS:-1}
seq -f "%.0f/$count" 0 $((count - 1)) |
    parallel --quote --tag --env TU_THREADS --env TU_SEED --env TU_CPU "$@"
