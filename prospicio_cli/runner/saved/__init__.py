"""Members that are kept as fitted, and run on new rows."""
