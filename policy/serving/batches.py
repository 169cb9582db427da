"""Gathers each policy's transitions into batches, of which the newest waits for the learner."""

import threading
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ...client.spaces import mask_size
from ..network.encoding import as_rows
from ..play import Batch, Decision, Question
from ..settings import PolicySettings


@dataclass(slots=True)
class _Fragment:
    """Consecutive steps of one agent. It has one more observation than decisions."""

    memory: bytes
    observations: list[bytes]
    masks: list[bytes] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False


@dataclass(slots=True)
class _Filling:
    size: int
    unmasked: bytes
    count: int = 0
    fragments: list[_Fragment] = field(default_factory=list)
    growing: dict[Hashable, _Fragment] = field(default_factory=dict)  # by agent


class Batches:
    """For each policy that trains, one batch that is filling and at most one that waits.

    Clients never wait for the learner. If it falls behind, a new batch replaces the waiting one,
    which bounds both memory and the age of the weights that a batch was played with.
    """

    def __init__(self, policies: Iterable[PolicySettings]) -> None:
        self.skipped_steps = 0
        self._filling = {
            policy.name: _Filling(
                policy.algorithm["train_batch_size"], b"\1" * mask_size(policy.action_space)
            )
            for policy in policies
            if policy.train
        }
        self._changed = threading.Condition()
        self._waiting: dict[str, list[_Fragment]] = {}  # the policy that has waited longest first

    def add(
        self,
        policy: str,
        agent: Hashable,
        question: Question,
        decision: Decision,
        reward: float,
        observation: bytes,
        terminated: bool,
    ) -> None:
        """A decision and what followed. It continues the agent's last, unless that was `cut`."""
        if (filling := self._filling.get(policy)) is None:
            return
        if (fragment := filling.growing.get(agent)) is None:
            memory = question.memory or bytes(len(decision.memory))
            fragment = filling.growing[agent] = _Fragment(memory, [question.observation])
            filling.fragments.append(fragment)
        fragment.observations.append(observation)
        fragment.masks.append(question.mask or filling.unmasked)
        fragment.decisions.append(decision._replace(memory=b"") if decision.memory else decision)
        fragment.rewards.append(reward)
        fragment.terminated = terminated
        filling.count += 1
        if filling.count == filling.size:
            self._filling[policy] = _Filling(filling.size, filling.unmasked)
            with self._changed:
                if policy in self._waiting:
                    self.skipped_steps += filling.size
                self._waiting[policy] = filling.fragments
                self._changed.notify()

    def cut(self, policy: str, agent: Hashable) -> None:
        if filling := self._filling.get(policy):
            filling.growing.pop(agent, None)

    def discard(self) -> None:
        self._filling = {
            policy: _Filling(filling.size, filling.unmasked)
            for policy, filling in self._filling.items()
        }
        with self._changed:
            self._waiting.clear()
            self.skipped_steps = 0

    def take(self, timeout: float | None = None) -> Batch | None:
        """For another thread than the one that adds: the arrays are made here."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, timeout):
                return None
            policy = next(iter(self._waiting))
            fragments = self._waiting.pop(policy)
        decisions = [decision for each in fragments for decision in each.decisions]
        return Batch(
            policy=policy,
            lengths=np.array([len(each.rewards) for each in fragments], np.int32),
            terminated=np.array([each.terminated for each in fragments], bool),
            observations=as_rows([row for each in fragments for row in each.observations]),
            masks=as_rows([mask for each in fragments for mask in each.masks]),
            samples=as_rows([decision.sample for decision in decisions]).view(np.float32),
            logp=np.array([decision.logp for decision in decisions], np.float32),
            rewards=np.array([reward for each in fragments for reward in each.rewards], np.float32),
            memories=as_rows([each.memory for each in fragments]),
        )
