"""Keeps a spreadsheet from running a text as a formula, by an apostrophe that reading removes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prospicio_cli.files.tables.arrow import Column, text_buffers

# A text that has apostrophes before a formula already gets one more, so that it too comes back.
_FORMULA = r"(?s)('*(?:=|[-+@].*[(|!]))"


def guarded(texts: Column) -> Column:
    return _replaced(texts, b"=-+@'", f"^{_FORMULA}", r"'\1")


def unguarded(texts: Column) -> Column:
    return _replaced(texts, b"'", f"^'{_FORMULA}", r"\1")


def _replaced(texts: Column, initials: bytes, pattern: str, replacement: str) -> Column:
    """A look at the first characters spares almost every column the pattern."""
    if texts.type != pa.string():
        return texts
    bounds, data = text_buffers(texts)
    if not data.size or not np.isin(data.take(bounds[:-1], mode="clip"), list(initials)).any():
        return texts
    return pc.replace_substring_regex(texts, pattern, replacement)
