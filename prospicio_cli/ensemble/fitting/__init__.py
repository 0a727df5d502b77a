"""Fitting an ensemble by any method, scoring it on held-out rows, and applying it."""
