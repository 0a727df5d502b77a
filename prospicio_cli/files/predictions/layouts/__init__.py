"""Wide, long and per-member files, each read as one line for each id."""
