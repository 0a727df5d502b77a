"""Sizes past which input is refused at once, before memory is taken for it."""

from prospicio_cli.errors import InputError

MAX_COLUMNS = 200_000
MAX_MEMBERS = 10_000
MAX_CLASSES = 1_000
MAX_VALUES = 4_000_000_000


def require_within(size: int, limit: int, what: str, fix: str) -> None:
    if size > limit:
        raise InputError(f"{what}: {size:,} is more than the limit of {limit:,}.", fix=fix)
