"""Hierarchical stacking, the one method too large for a file."""
