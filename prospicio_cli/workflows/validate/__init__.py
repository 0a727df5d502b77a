"""`prospicio validate`, with what it needs to refit members and second-level models."""
