"""The mathematics: arrays in, arrays or frozen results out. Rows are always the last axis."""
