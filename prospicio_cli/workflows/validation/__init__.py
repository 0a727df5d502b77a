"""The pieces of `validate`: parts of the data, schemes, candidates and their scores."""
