"""Version 1 of the wire protocol: what a request for a step may hold, and its answer."""

import json
import reprlib
from array import array
from typing import Any

from ...client import wire
from ...client.spaces import (
    Box,
    Dict,
    Discrete,
    Misfit,
    MultiBinary,
    Space,
    Tuple,
    check_allowed,
    is_number,
    mask_of,
    mask_size,
    not_a_number,
)
from ...client.spaces.values import describe, subscript
from ..play import End, Refusal, Step, Turn
from ..settings import PolicySettings, Settings

VERSION = 1
CONTENT_TYPES = (wire.JSON, wire.COMPACT)
MAX_AGENTS = 1000  # in one step

_BY_AGENT = ("observation", "reward", "action", "action_mask", "done")
_FIELDS = dict.fromkeys(("episode", "step", *_BY_AGENT, "end", "training"))
_ENDS = ("terminated", "truncated")
_AN_END = '"terminated" or "truncated"'
_LONGEST_ID = 128
_ONE_AGENT = (
    "but this server's episodes have one agent. For several, set multi_agent = true in [server]"
)


def body_limit(settings: Settings) -> int:
    """Parsing takes many times a body's size, so it has no more room than its spaces need."""
    numbers = max(
        policy.observation_space.size + policy.action_space.size + mask_size(policy.action_space)
        for policy in settings.policies.values()
    )
    agents = MAX_AGENTS if settings.multi_agent else 1
    return min(wire.REQUEST_LIMIT, 1024 * 1024 + 64 * numbers * agents)


def parse_step(body: bytes, content_type: str, settings: Settings) -> Step:
    request = _read(body, content_type)
    episode, number = request.get("episode"), request.get("step")
    end, training = request.get("end"), request.get("training", True)
    if not (isinstance(episode, str) and 0 < len(episode) <= _LONGEST_ID):
        raise _wrong(request, "episode", f"a string of 1 to {_LONGEST_ID} characters")
    if not (type(number) is int and 0 <= number < 2**63):
        raise _wrong(request, "step", "a whole number from 0")
    if end is not None and end not in _ENDS:
        raise _wrong(request, "end", _AN_END)
    if not isinstance(training, bool):
        raise _wrong(request, "training", "true or false")
    if end and request.get("action") is not None:
        raise _wrong(request, "action", "left out of the step that ends an episode")
    if "observation" not in request and not (end and settings.multi_agent):
        raise Refusal("observation", "observation is missing")
    try:
        turns = (_turns if settings.multi_agent else _only_turn)(request, end, settings)
    except Misfit as misfit:
        raise Refusal(misfit.field, str(misfit)) from None
    return Step(episode, number, turns, end, training)


def answer(step: Step, actions: dict[str, bytes], content_type: str, settings: Settings) -> bytes:
    """The body that gives the client its actions, which are packed."""
    compact = content_type == wire.COMPACT
    values = {}
    for agent, packed in actions.items():
        space = settings.policies[step.turns[agent].policy].action_space
        values[agent] = _typed(space, packed) if compact else space.unpack(packed)
    action = None if step.end else values if settings.multi_agent else values.get("")
    return (wire.to_compact if compact else wire.to_json)({"step": step.number, "action": action})


def _read(body: bytes, content_type: str) -> dict[str, Any]:
    compact = content_type == wire.COMPACT
    try:
        request, sound = wire.from_compact(body) if compact else (json.loads(body), True)
    except (ValueError, RecursionError):
        request, sound = None, False
    if not isinstance(request, dict):
        wanted = "one JSON object"
        if compact:
            wanted = f"a length in four little-endian bytes, {wanted} of that length, and its data"
        raise Refusal(None, f"the body must be {wanted}")
    for field in request:
        if field not in _FIELDS:
            known = ", ".join(_FIELDS)
            raise Refusal(
                field[:_LONGEST_ID], f"{reprlib.repr(field)} is no field; they are {known}"
            )
        if not sound and (complaint := _broken_reference(request[field])):
            raise Refusal(field, f"an array in {field} {complaint}")
    return request


def _broken_reference(value: Any) -> str | None:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, wire.BrokenReference):
            return str(value)
        if isinstance(value, list | dict):
            waiting += value.values() if isinstance(value, dict) else value
    return None


def _wrong(request: dict[str, Any], field: str, wanted: str) -> Refusal:
    if field not in request:
        return Refusal(field, f"{field} is missing")
    return Refusal(field, f"{field} is {reprlib.repr(request[field])}, but must be {wanted}")


def _only_turn(request: dict[str, Any], end: End | None, settings: Settings) -> dict[str, Turn]:
    for field in ("reward", "done"):
        if isinstance(request.get(field), dict):
            raise Misfit(field, f"is given by agent, {_ONE_AGENT}")
    if request.get("done") is not None:
        raise Misfit("done", 'is for servers with several agents. End an episode with "end"')
    (policy,) = settings.policies.values()
    if isinstance(request["observation"], dict) and not isinstance(policy.observation_space, Dict):
        wanted = f"must be from {policy.observation_space}"
        raise Misfit(
            "observation", f"is a dictionary, and {wanted}. It may be by agent, {_ONE_AGENT}"
        )
    return {"": _turn(policy, request, None, bool(end))}


def _turns(request: dict[str, Any], end: End | None, settings: Settings) -> dict[str, Turn]:
    parts: dict[str, dict[str, Any]] = {}  # by agent, then by field
    for field in _BY_AGENT:
        for agent, value in _by_agent(request, field).items():
            if agent not in parts:
                _check_name(agent, field, len(parts))
            parts.setdefault(agent, {})[field] = value
    turns = {}
    for agent, own in parts.items():
        try:
            done = own.get("done")
            if done is not None and done not in _ENDS:
                raise Misfit("done", f"{describe(done)}, but must be {_AN_END}")
            policy = _policy_of(agent, next(iter(own)), settings)
            turns[agent] = turn = _turn(policy, own, done, bool(end or done))
            acts = turn.observation is not None and not (end or done)
            if acts and turn.action is None and request.get("action") is not None:
                raise Misfit("action", "is missing. Give the actions of all who act, or of none")
        except Misfit as misfit:
            rest = str(misfit).removeprefix(misfit.field)
            raise Refusal(misfit.field, misfit.field + subscript(agent) + rest) from None
    return turns


def _by_agent(request: dict[str, Any], field: str) -> dict[str, Any]:
    given = request.get(field)
    if isinstance(given, dict):
        return given
    if given is None or (field == "reward" and given == 0):
        return {}
    raise Misfit(
        field, f"{describe(given)}, but must be a dictionary by agent: this server has several"
    )


def _check_name(agent: str, field: str, earlier: int) -> None:
    if earlier == MAX_AGENTS:
        raise Misfit(
            field, f"brings the step to more than {MAX_AGENTS:,} agents, the most it takes"
        )
    if agent == "__all__":
        raise Misfit(field + subscript(agent), 'is no agent. End an episode with "end"')
    if not (0 < len(agent) <= _LONGEST_ID and agent.isprintable()):
        wanted = f"a name is 1 to {_LONGEST_ID} printable characters"
        raise Misfit(field + subscript(agent), f"is no agent: {wanted}")


def _policy_of(agent: str, field: str, settings: Settings) -> PolicySettings:
    if (name := settings.policy_of(agent)) is None:
        taken = ", ".join(each for policy in settings.policies.values() for each in policy.agents)
        raise Misfit(field, f"is for an agent that no policy takes. Their `agents` are {taken}")
    return settings.policies[name]


def _turn(policy: PolicySettings, own: dict[str, Any], done: End | None, over: bool) -> Turn:
    """One agent's fields. Once its play is `over` it chooses nothing, so no mask is in force."""
    reward, action, mask = own.get("reward", 0.0), own.get("action"), own.get("action_mask")
    if not is_number(reward):
        raise Misfit("reward", not_a_number(reward))
    observation = None
    if "observation" in own:
        observation = policy.observation_space.pack(own["observation"], "observation")
    elif not over and (action is not None or mask is not None):
        field = "action_mask" if action is None else "action"
        raise Misfit(field, "is for an agent that has no observation in this step")
    if over or observation is None:
        return Turn(policy.name, observation, float(reward), end=done)
    mask = mask_of(policy.observation_space, policy.action_space, observation, mask)
    if action is not None:
        action = policy.action_space.pack(action, "action")
        check_allowed(policy.action_space, action, mask)
    return Turn(policy.name, observation, float(reward), mask, action)


def _typed(space: Space, packed: bytes) -> Any:
    """An action with arrays of Gymnasium's types, so that a client needs to know no space."""
    if isinstance(space, Discrete):
        return space.unpack(packed)
    if isinstance(space, Dict):
        return {key: _typed(part, packed[where]) for key, part, _, where in space.parts}
    if isinstance(space, Tuple):
        return [_typed(part, packed[where]) for _, part, _, where in space.parts]
    if isinstance(space, Box):
        return memoryview(packed).cast("B" if space.dtype == "uint8" else "f", space.shape)
    return array("b", packed) if isinstance(space, MultiBinary) else array("q", array("i", packed))
