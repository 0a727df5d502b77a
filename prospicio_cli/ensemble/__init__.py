"""The library: fits, applies and validates ensembles. It knows no Arrow, paths or printing."""
