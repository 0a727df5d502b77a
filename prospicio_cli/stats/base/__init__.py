"""The shape of predictions, and the responses and losses that they are of."""
