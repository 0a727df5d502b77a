"""Turns results into terminal text, JSON and tables. Computes no statistics."""
