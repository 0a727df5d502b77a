"""Names for the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def any_along(mask: Bools, axis: int | tuple[int, ...]) -> Bools:
    """`mask.any(axis)`, typed as the array that it is."""
    return np.asarray(mask.any(axis=axis))
