"""Which rewards are too large to stand beside the others."""

import numpy as np
import pytest

from rlfleet.policy.learning.outliers import drowning


@pytest.mark.parametrize(
    "rewards",
    [[], [0, 0], [0, 1e15, 0], [1e-9, -1, 2**24], [1e9, -1e15], [3e38, 3e38]],
    ids=["none", "zeros", "rare", "wide", "all large", "largest"],
)
def test_rewards_that_can_be_added_up_drown_none(rewards):
    assert drowning(np.array(rewards, np.float32)) is None


def test_the_largest_outlier_is_named_with_its_sign():
    assert drowning(np.array([0, 0.5, 2**24 + 2], np.float32)) == 2**24 + 2
    assert drowning(np.array([3, 2**30, -(2**40)], np.float32)) == -(2**40)
