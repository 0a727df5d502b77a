"""How messages name an option: as Python's keyword, or as the command line's flag."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Python's keywords take a value for each row, where these fields name a column or a file.
_KEYWORDS = {
    "truth": "target",
    "fold": "folds",
    "time_fold": "time_folds",
    "group": "groups",
    "row_weight": "row_weights",
    "row_count": "row_counts",
    "score_by": "by",
}
_FLAGS = {"classes": "--class", "score_by": "--by"}
_as_flags = ContextVar("as_flags", default=False)


@contextmanager
def options_as_flags() -> Iterator[None]:
    token = _as_flags.set(True)
    try:
        yield
    finally:
        _as_flags.reset(token)


def flag(field: str) -> str:
    return _FLAGS.get(field) or "--" + field.replace("_", "-")


def keyword_of(field: str) -> str:
    return _KEYWORDS.get(field, field)


def option(field: str, value: object = None, *, form: str | None = None) -> str:
    """The option that sets a field, with its value if given. form: what follows the flag."""
    if _as_flags.get():
        return " ".join(str(word) for word in (flag(field), value, form) if word is not None)
    keyword = keyword_of(field)
    return f"`{keyword}`" if value is None else f"`{keyword}={value!r}`"


def either(*options: str) -> str:
    """Two flags may be one keyword."""
    return " or ".join(dict.fromkeys(options))
