"""Tables and saved fits: read, validate, align rows, and write atomically."""
