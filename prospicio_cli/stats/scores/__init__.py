"""Metrics, and what the members' scores decide."""
