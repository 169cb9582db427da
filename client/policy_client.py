"""Plays episodes against the policy server, with the methods of RLlib's `PolicyClient`."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Hashable, Mapping
from typing import Any, SupportsFloat

from .hook import episodes, role
from .hook.scores import Scores
from .log import tell_the_log
from .policy_connection import InvalidStep, PolicyConnection, PolicyServerError, fleets_token
from .progress import heartbeat
from .wire import dtype_of

__all__ = ["PolicyClient", "PolicyServerError"]

# Not `reward`, whose mean over the clients would stand in until the server's first update.
_scores = Scores("episode_reward")


class _Episode:
    def __init__(self, training: bool) -> None:
        # Not the caller's id, which may be used again, or by another client.
        self.id = os.urandom(16).hex()
        self.training = training
        self.step = 0
        self.logged: dict[str, Any] = {}  # the next step's `reward` and `done`

    def add_reward(self, reward: Any) -> None:
        earlier = self.logged.get("reward")
        if earlier and isinstance(earlier, dict) != isinstance(reward, dict):
            raise TypeError("Give an episode's rewards all as numbers, or all by agent.")
        if earlier and isinstance(earlier, dict):
            reward = {**earlier, **{name: earlier.get(name, 0) + reward[name] for name in reward}}
        elif earlier:
            reward += earlier
        self.logged["reward"] = reward


class PolicyClient:
    """A client of RL Fleet's policy server. Threads may share it, each with its own episodes.

    Without `address`, it finds the server of the fleet that launched this process. A request
    that gets no answer within `timeout` seconds is sent again, which the server counts once.
    After `patience` seconds without an answer, `ConnectionError` is raised. A server that
    listens on the network asks for a `token`, which is known already if it is the fleet's own.

    Where the server has several agents, observations, actions, masks and rewards are
    dictionaries by agent.

    The server always chooses the actions. `inference_mode`, `update_interval` and `session`
    are taken so that code written for RLlib runs unchanged.
    """

    def __init__(
        self,
        address: str | None = None,
        inference_mode: str = "remote",
        update_interval: float | None = 10.0,
        session: object = None,
        *,
        timeout: float = 20.0,
        patience: float = 600.0,
        token: str | None = None,
    ) -> None:
        if inference_mode not in ("local", "remote"):
            raise ValueError(f'inference_mode is "local" or "remote", not {inference_mode!r}')
        address = address or os.environ.get("RLFLEET_SERVER_URL")
        if not address:
            raise ValueError(
                "PolicyClient does not know where its server is. Start this program from a fleet"
                ' that has a server, or give the address: PolicyClient("http://127.0.0.1:9900").'
            )
        self.address = address
        self._connection = PolicyConnection(
            address, timeout, patience, token or fleets_token(address)
        )
        self._episodes: dict[Hashable, _Episode] = {}
        self._has_one_agent = False  # known once the server takes an observation of no agent
        self._told_of_remote_inference = False
        episodes.take_part()
        if inference_mode == "local":
            self.update_policy_weights()

    def start_episode(self, episode_id: Hashable = None, training_enabled: bool = True) -> Any:
        """Begin an episode and return its id. Without training, it only asks for actions."""
        episode = _Episode(bool(training_enabled))
        episode_id = episode.id if episode_id is None else episode_id
        if self._episodes.setdefault(episode_id, episode) is not episode:
            raise InvalidStep(
                f"Episode {episode_id!r} has started already. End it first.", "episode"
            )
        try:
            episodes.begin(episode.id)
        except BaseException:  # Ctrl+C, while the fleet holds new episodes back
            del self._episodes[episode_id]
            raise
        if training_enabled and role.speaks():
            _scores.begin(episode.id)
        return episode_id

    def get_action(self, episode_id: Any, observation: Any, action_mask: Any = None) -> Any:
        """Return the policy's action, which is one that `action_mask` allows.

        Its arrays are NumPy's if the program has imported NumPy, and lists if it has not.
        For a list of ids, observations, masks and actions are dictionaries by episode.
        """
        if isinstance(episode_id, list) or (
            isinstance(episode_id, tuple) and self._are_several(episode_id, observation)
        ):
            return self._get_actions(episode_id, observation, action_mask or {})
        action, compact = self._step(episode_id, observation, action_mask, {})
        if type(action) is int:
            return action
        numpy = sys.modules.get("numpy")
        if not compact:
            return numpy.array(action, "float32") if numpy and isinstance(action, list) else action
        action = _as_in_gymnasium(action, numpy)
        if isinstance(action, dict) and isinstance(observation, Mapping):
            agents = {_name(agent): agent for agent in observation}
            return {agents.get(name, name): own for name, own in action.items()}
        return action

    def log_action(
        self, episode_id: Hashable, observation: Any, action: Any, action_mask: Any = None
    ) -> None:
        """Record an action that the caller chose instead of the policy."""
        if action is None:
            raise InvalidStep("log_action() needs the action that was taken, not None.", "action")
        self._step(episode_id, observation, action_mask, {"action": _named(action, "action")})

    def log_returns(
        self,
        episode_id: Hashable,
        reward: SupportsFloat | Mapping[Any, SupportsFloat],
        info: Any = None,
        multiagent_done_dict: Mapping[Any, Any] | None = None,
    ) -> None:
        """Add to the reward for the last action. It travels with the next step; `info` does not.

        An agent has ended if `multiagent_done_dict` has True or "truncated" for it. The episode
        ends with `end_episode`, whatever `"__all__"` says.
        """
        episode = self._episode(episode_id)
        done = _ends(multiagent_done_dict) if multiagent_done_dict else None
        by_agent = type(reward) is not float and isinstance(reward, Mapping)
        if self._has_one_agent and (by_agent or done):
            raise TypeError(
                "This server's episodes have one agent. For several, set multi_agent = true in"
                " [server], and give the observations by agent too."
            )
        if by_agent:
            named = _named(reward, "reward").items()
            earned = {name: _finite(own, f'reward["{name}"]') for name, own in named}
        else:
            earned = _finite(reward, "reward")
        episode.add_reward(earned)
        _scores.earned(episode.id, sum(earned.values()) if isinstance(earned, dict) else earned)
        if done:
            episode.logged.setdefault("done", {}).update(done)

    def end_episode(
        self, episode_id: Hashable, observation: Any, *, truncated: bool = False
    ) -> None:
        """End an episode. `truncated` says that it was cut short, as by a time limit."""
        end = "truncated" if truncated else "terminated"
        self._step(episode_id, observation, None, {"end": end})
        ended = self._episodes.pop(episode_id).id
        episodes.end(ended)
        _scores.end(ended)

    def update_policy_weights(self) -> None:
        """Do nothing: the server always acts with its newest weights."""
        if not self._told_of_remote_inference:
            self._told_of_remote_inference = True
            tell_the_log("the server chooses the actions, so no weights come here.")

    def close(self) -> None:
        """Close the connections. A later step opens a new one."""
        self._connection.close()

    def _episode(self, episode_id: Hashable) -> _Episode:
        try:
            return self._episodes[episode_id]
        except KeyError:
            raise InvalidStep(
                f"Episode {episode_id!r} has ended or never started. Call start_episode() first.",
                "episode",
            ) from None

    def _are_several(self, ids: tuple[Any, ...], observation: Any) -> bool:
        """A tuple may be one episode's id too."""
        return (
            ids not in self._episodes
            and isinstance(observation, Mapping)
            and all(each in observation for each in ids)
        )

    def _get_actions(self, ids: Any, observations: Any, masks: Any) -> dict[Hashable, Any]:
        for each in ids:
            self._episode(each)
            if not (isinstance(observations, Mapping) and each in observations):
                raise InvalidStep(
                    f"Episode {each!r} has no observation. With a list of episodes, give a"
                    " dictionary that has one for each.",
                    "observation",
                )
        return {each: self.get_action(each, observations[each], masks.get(each)) for each in ids}

    def _step(
        self, episode_id: Hashable, observation: Any, mask: Any, step: dict[str, Any]
    ) -> tuple[Any, bool]:
        episode = self._episode(episode_id)
        step["observation"] = _named(observation, "observation")
        if mask is not None:
            step["action_mask"] = _named(mask, "action_mask")
        if not episode.training:
            step["training"] = False
        logged, episode.logged = episode.logged, {}
        step.update(logged, episode=episode.id, step=episode.step)
        try:
            answer = self._connection.ask(step)
        except (PolicyServerError, TypeError) as error:
            # A refused step never happened, and the caller may correct it. What was logged cannot
            # be corrected, so if that is at fault it is dropped.
            logged.pop(getattr(error, "field", ""), None)
            episode.logged = logged
            raise
        except BaseException:
            # The server may or may not have this step. A gap in the numbers keeps it from taking
            # the next one for a repeat, or for what the last action led to.
            episode.step += 2
            raise
        episode.step += 1
        if observation is not None:
            self._has_one_agent = type(step["observation"]) is not dict
        episodes.step(episode.id)
        heartbeat()
        return answer


def _finite(reward: Any, place: str) -> float:
    try:  # an array of one number, as a reward is that was computed from a box action
        value = float(reward.item() if hasattr(reward, "item") else reward)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"{place} must be a number, not {reward!r}") from None
    if not math.isfinite(value):
        raise InvalidStep(f"{place} must be a finite number, not {value}", "reward")
    return value


def _name(agent: Hashable) -> str:
    return agent if isinstance(agent, str) else str(agent)


def _named(value: Any, field: str) -> Any:
    """Agents may have ids of any type, and the server knows them by name."""
    if type(value) is list or not isinstance(value, Mapping):
        return value
    named = {_name(agent): own for agent, own in value.items()}
    if len(named) < len(value):
        raise InvalidStep(f'{field} has two ids that read alike, as 1 and "1" do.', field)
    return named


def _ends(done: Mapping[Any, Any]) -> dict[str, str]:
    return {
        name: ended if isinstance(ended, str) else "terminated"
        for name, ended in _named(done, "done").items()
        if ended and name != "__all__"
    }


def _as_in_gymnasium(action: Any, numpy: Any) -> Any:
    """In a compact answer every array is a memoryview, so a list is a tuple's."""
    if isinstance(action, memoryview):
        return numpy.array(action, dtype_of(action)) if numpy else action.tolist()
    if isinstance(action, dict):
        return {key: _as_in_gymnasium(part, numpy) for key, part in action.items()}
    if isinstance(action, list):
        return tuple(_as_in_gymnasium(part, numpy) for part in action)
    return action
