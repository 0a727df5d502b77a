"""The release, which fits record."""

__version__ = "0.1.0"
