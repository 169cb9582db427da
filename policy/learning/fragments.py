"""Makes other batches of a batch, so that one client's play need not spoil everyone's update."""

from dataclasses import replace

import numpy as np

from ..network.observations import dummy_observations, fields
from ..play import Batch
from ..settings import PolicySettings

_OUTSIZED = 100  # times another fragment's largest number


def only(batch: Batch, kept: np.ndarray) -> Batch:
    """The fragments for which `kept` is true."""
    steps = np.repeat(kept, batch.lengths)
    return Batch(
        batch.policy,
        lengths=batch.lengths[kept],
        terminated=batch.terminated[kept],
        observations=batch.observations[np.repeat(kept, batch.lengths + 1)],
        masks=batch.masks[steps],
        samples=batch.samples[steps],
        logp=batch.logp[steps],
        rewards=batch.rewards[steps],
        memories=batch.memories[kept],
    )


def without_last_observations(batch: Batch, which: np.ndarray) -> Batch:
    """In these fragments the one before it, on which the network has acted, stands in."""
    last = (np.cumsum(batch.lengths + 1) - 1)[which]
    observations = batch.observations.copy()
    observations[last] = observations[last - 1]
    return replace(batch, observations=observations)


def without_outsized(batch: Batch, policy: PolicySettings) -> Batch | None:
    """The fragments whose numbers are far smaller than the largest, or None if there are none."""
    starts = np.cumsum(batch.lengths) - batch.lengths
    columns = [(batch.rewards[:, None], starts), (batch.samples, starts)]
    for field in fields(policy.observation_space):
        if field.leaf.dtype == "float32":
            columns.append((field.read(batch.observations), starts + np.arange(len(starts))))
    sizes = np.max([np.maximum.reduceat(abs(rows).max(1), at) for rows, at in columns], axis=0)
    milder = np.maximum(sizes, 1) < sizes.max() / _OUTSIZED
    return only(batch, milder) if milder.any() else None


def harmless(batch: Batch, policy: PolicySettings) -> Batch:
    """As many steps, with nothing of the clients' in them."""
    return replace(
        batch,
        observations=dummy_observations(policy.observation_space, len(batch.observations)),
        masks=np.ones_like(batch.masks),
        samples=np.zeros_like(batch.samples),
        logp=np.full_like(batch.logp, np.nan),
        rewards=np.zeros_like(batch.rewards),
        memories=np.zeros_like(batch.memories),
    )
