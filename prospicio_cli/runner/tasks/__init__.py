"""Tasks, and the work folder that keeps their results."""
