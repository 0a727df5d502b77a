"""Tables in any format, as batches of columns, and outputs that appear whole."""
