"""Which rewards are too large to stand beside the others."""

import numpy as np
import pytest

from rlfleet.policy.learning.outliers import tamed


@pytest.mark.parametrize(
    "rewards",
    [[], [0, 0], [0, 1e15, 0], [1e-9, -1, 2**24], [1e9, -1e15], [3e38, 3e38]],
    ids=["none", "zeros", "rare", "wide", "all large", "largest"],
)
def test_rewards_that_can_be_added_up_stay_as_they_are(rewards):
    rewards = np.array(rewards, np.float32)
    assert tamed(rewards).tolist() == rewards.tolist()


def test_an_outlier_counts_as_the_largest_of_the_rest_however_many_there_are():
    assert tamed([0, 0.5, -3, 2**24 + 1, 1e15, -1e15, 1e15]).tolist() == [0, 0.5, -3, 3, 3, -3, 3]
    assert tamed(np.array([1, 1e15], np.float32)).dtype == np.float32
