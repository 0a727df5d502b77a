"""The ways to combine members, a file each. Only this folder knows them by name."""
