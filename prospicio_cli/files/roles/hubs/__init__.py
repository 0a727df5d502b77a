"""The files of a hubverse forecast hub, read as one long table."""
