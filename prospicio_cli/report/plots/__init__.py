"""The report's pictures. These load matplotlib, an optional extra."""
