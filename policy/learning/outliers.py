"""Finds a reward that is so large that the others no longer count beside it."""

import numpy as np

_RANGE = 2**24  # in 32 bits, a sum loses a number that is so many times smaller than another


def drowning(rewards: np.ndarray) -> float | None:
    """Zeros are no measure, so rewards that are rare may have any size."""
    sizes = np.abs(rewards)
    mildest = max(1.0, float(sizes.min(initial=np.inf, where=sizes > 0)))
    return float(rewards[sizes.argmax()]) if sizes.max(initial=0) / _RANGE > mildest else None
