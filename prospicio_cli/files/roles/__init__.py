"""The files that a command reads, and which column holds what."""
