"""Chooses among settings and tests the ensemble, on rows that no choice has seen."""
