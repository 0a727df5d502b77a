"""Posterior draws, from CmdStan, tables or arrays."""
