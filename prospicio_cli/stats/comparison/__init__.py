"""Sets predictions against each other on the same rows, with honest standard errors."""
