"""What is worked out from posterior draws."""
