"""Sizes past which input is refused at once, before memory is taken for it."""

MAX_COLUMNS = 200_000
MAX_MEMBERS = 10_000
MAX_CLASSES = 1_000
MAX_VALUES = 4_000_000_000
