#!/usr/bin/env bash
#SBATCH --job-name=tensorutils
#SBATCH --requeue
# Runs `JOB ARGUMENT... K/N` as task K of a Slurm array. See tensorutils-batch(7).
# Usage: sbatch --array=0-LAST run-slurm.sh N JOB [ARGUMENT]...     LAST is N - 1.
set -euo pipefail

# N is not taken from Slurm, whose count is another when only the failed tasks are run again.
if [[ $# -lt 2 || -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
    echo "usage: sbatch --array=0-LAST run-slurm.sh N JOB [ARGUMENT]..." >&2
    exit 2
fi
count=$1
shift

export TU_THREADS=${TU_THREADS:-${SLURM_CPUS_PER_TASK:-1}}
exec "$@" "$SLURM_ARRAY_TASK_ID/$count"
