"""Results as terminal text, JSON and tables."""
