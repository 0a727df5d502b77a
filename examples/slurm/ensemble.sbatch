#!/bin/sh
#SBATCH --job-name=ensemble
#SBATCH --cpus-per-task=1
#SBATCH --time=60

# From raw data with a binary target to weights:
#   sbatch ensemble.sbatch DATA TARGET MODELS
# This small job only coordinates. Each member runs as a job array of its own.
# If it is cut short, submit it again: finished tasks are kept.
set -eu
data=$1 target=$2 models=$3

prospicio folds "$data" --stratify "$target" --k 3 -o folds.csv
prospicio oof "$data" --models "$models" --target "$target" --folds folds.csv \
    --executor slurm --sbatch "--time=10 --mem=500M" -o oof.parquet
prospicio stack oof.parquet -o fit.json
