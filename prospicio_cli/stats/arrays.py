"""Names for the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
# How often each entry counts: a mask, or a bootstrap sample.
Counts = NDArray[np.bool_ | np.uint8 | np.float64]


def any_along(mask: Bools, axis: int | tuple[int, ...]) -> Bools:
    """`mask.any(axis)`, typed as the array that it is."""
    return np.asarray(mask.any(axis=axis))
