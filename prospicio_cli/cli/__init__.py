"""Options and help, and the one place where an error becomes text and an exit code."""
