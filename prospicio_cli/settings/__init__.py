"""What the user asked for, as plain values. Imports nothing heavy, so `--help` stays quick."""
