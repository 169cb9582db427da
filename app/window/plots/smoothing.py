"""TensorBoard's smoothing: a moving average that is not drawn towards zero at its start."""

import math
from functools import lru_cache

import numpy as np

from .envelope import Numbers

_BLOCK = 16
_MOST_BLOCKS = 512  # in one product, or BLAS would wake threads for it
_PIECE = 65_536  # values that stay in the processor's cache


class Average:
    """It carries on from one `add` to the next, and passes over NaN."""

    def __init__(self, weight: float) -> None:
        self.weight = weight
        self._mean = 0.0
        self._count = 0

    def add(self, values: Numbers, into: Numbers, has_gaps: bool = True) -> None:
        for start in range(0, len(values), _PIECE):
            some, smooth = values[start : start + _PIECE], into[start : start + _PIECE]
            if has_gaps and not (known := ~np.isnan(some)).all():
                means = some[known]
                self._smooth(means, means)
                smooth[:] = np.nan
                smooth[known] = means
            else:
                self._smooth(some, smooth)

    def _smooth(self, values: Numbers, into: Numbers) -> None:
        weight, count = self.weight, len(values)
        if not count:
            return
        _sum_fading(values * (1 - weight), weight, self._mean, into)
        self._mean = float(into[-1])
        biased = min(count, math.ceil(-17 / math.log10(weight)) - self._count)
        if biased > 0:
            into[:biased] /= 1 - weight ** (self._count + np.arange(1.0, biased + 1))
        self._count += count


def _sum_fading(terms: Numbers, weight: float, before: float, into: Numbers) -> None:
    """Each sum is its term plus `weight` times the sum before it. `terms` is used up.

    One after the other they take twice as long. So each block is a product with a matrix, and what
    the blocks hand on to each other is such a sum itself.
    """
    count, shares = len(terms), _shares(weight)
    shape = -1, min(math.ceil(count / _BLOCK), _MOST_BLOCKS), _BLOCK
    if spare := -count % math.prod(shape[1:]):
        terms = np.append(terms, np.zeros(spare))
    blocks = terms.reshape(shape)
    terms[0] += weight * before
    if count > _BLOCK:
        ends = (blocks @ shares[:, -1].copy()).ravel()
        _sum_fading(ends.copy(), weight**_BLOCK, 0.0, ends)
        terms[_BLOCK::_BLOCK] += weight * ends[:-1]
    if spare:
        into[:] = (blocks @ shares).ravel()[:count]
    else:
        np.matmul(blocks, shares, out=into.reshape(shape))


@lru_cache(maxsize=16)
def _shares(weight: float) -> Numbers:
    """How much of a block's term, by row, is left in each of its sums, by column."""
    places = np.arange(_BLOCK)
    return np.triu(weight ** np.abs(places - places[:, None]))
