"""Names for the array types that every layer passes around."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
# How often each entry counts: a mask, or a bootstrap sample.
Counts = NDArray[np.bool_ | np.uint8 | np.float64]

LARGEST = 1e300  # Sums and differences of larger numbers overflow.


def any_along(mask: Bools, axis: int | tuple[int, ...]) -> Bools:
    """`mask.any(axis)`, typed as the array that it is."""
    return np.asarray(mask.any(axis=axis))


def packed(values: Floats) -> str:
    """As base64 of little-endian float64. JSON numbers would be slow, and many lines long."""
    return base64.b64encode(values.astype("<f8").tobytes()).decode()


def unpacked(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<f8").astype(np.float64)
