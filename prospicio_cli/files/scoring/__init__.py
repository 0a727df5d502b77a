"""Predictions whose outcomes are known, read in order to be scored."""
