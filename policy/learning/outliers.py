"""Bounds rewards that are so large that the others would no longer count beside them."""

from collections.abc import Sequence

import numpy as np

_RANGE = 2**24  # in 32 bits, a sum loses a number that is so many times smaller than another


def tamed(rewards: np.ndarray | Sequence[float]) -> np.ndarray:
    """Each outlier becomes as large as the largest of the rest, and keeps its sign.

    Zeros are no measure, so rewards that are rare may have any size.
    """
    sizes = np.abs(rewards)
    mildest = max(1.0, float(sizes.min(initial=np.inf, where=sizes > 0)))
    limit = sizes.max(initial=0, where=sizes / _RANGE <= mildest)
    return np.clip(rewards, -limit, limit)
