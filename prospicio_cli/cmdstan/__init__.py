"""Finds or installs CmdStan, compiles, caches and samples."""
