#!/usr/bin/env bash
# A cohort as a Slurm job array: each task takes its share. Submit it again to redo only what is missing.
# Usage: sbatch --array 1-20 bin/cluster/array.sbatch infer --out-dir OUT IN...
#SBATCH --job-name mrsr
#SBATCH --cpus-per-task 2
#SBATCH --mem 4G
#SBATCH --time 4:00:00
#SBATCH --requeue
set -euo pipefail
count=${SLURM_ARRAY_TASK_COUNT:?submit this with sbatch --array 1-N}
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != count)); then
    echo "--array must be one unbroken range, such as 1-20, or some scans would be left out" >&2
    exit 2
fi
exec mrsr "$1" --skip-existing --shard "$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))/$count" "${@:2}"
