#!/usr/bin/env bash
# Training on several nodes with torchrun, a process a GPU. A requeued or resubmitted job resumes.
# Usage: sbatch --nodes 2 --gpus-per-node 4 bin/cluster/train.sbatch --batch 64 --steps N --out FILE SCANS
#SBATCH --job-name mrsr-train
#SBATCH --ntasks-per-node 1
#SBATCH --time 24:00:00
#SBATCH --requeue
set -euo pipefail
first=${MASTER_ADDR:-$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)}
# Older Slurm does not hand --cpus-per-task on to srun.
exec srun --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" \
    torchrun --nnodes "$SLURM_NTASKS" --nproc-per-node "${SLURM_GPUS_ON_NODE:-1}" \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$first:$((20000 + SLURM_JOB_ID % 10000))" \
    --no-python -- mrsr train --resume "$@"
