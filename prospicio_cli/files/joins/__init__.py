"""Row ids, and lining up the rows of several tables."""
