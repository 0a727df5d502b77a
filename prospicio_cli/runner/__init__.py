"""Runs members over folds, locally or under Slurm."""
