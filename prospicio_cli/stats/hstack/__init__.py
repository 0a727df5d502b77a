"""Hierarchical stacking: weights that vary with covariates."""
