"""Intervals, sets of labels and cuts, all learned from held-out predictions."""
