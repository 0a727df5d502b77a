"""Optimal weights and regression coefficients."""
