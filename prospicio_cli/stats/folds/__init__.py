"""Folds, and how rows are dealt into them."""
