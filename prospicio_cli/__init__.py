"""Combine the predictions of several models."""

__version__ = "0.1.0"
