"""What a step may hold, in both forms, and what its answer looks like."""

import base64
import json
import struct

import numpy as np
import pytest
from hypothesis import given, strategies
from hypothesis import settings as examples

from rlfleet.client import wire
from rlfleet.client.policy_client import _as_in_gymnasium
from rlfleet.policy.play import Refusal, Step, Turn
from rlfleet.policy.serving.protocol import MAX_AGENTS, answer, body_limit, parse_step
from tests.policy import servers

POLICY = "default_policy"
PAIR = {"type": "box", "shape": [2]}
THREE = {"type": "discrete", "n": 3}
IMAGE = {"type": "box", "shape": [8, 6, 3], "dtype": "uint8"}
EVERYTHING = {
    "type": "dict",
    "spaces": {
        "aim": {"type": "box", "shape": [1, 2]},
        "keys": {"type": "multi_binary", "n": 2},
        "move": {"type": "tuple", "spaces": [THREE, {"type": "multi_discrete", "nvec": [3, 2]}]},
    },
}
FORMS = {wire.JSON: wire.to_json, wire.COMPACT: wire.to_compact}
ONE_TWO = struct.pack("<2f", 1, 2)


def server(**keys):
    keys = {"observation_space": PAIR, "action_space": THREE, **keys}
    return servers.settings(servers.TEMPLATE, **keys)


SINGLE = server()
TEAMS = server(policies={"red": {"agents": ["red*"]}, "blue": {"observation_space": THREE}})


@pytest.fixture(params=FORMS)
def parse(request):
    def parse(settings, **fields):
        body = FORMS[request.param]({"episode": "e", "step": 0, **fields})
        return parse_step(body, request.param, settings)

    return parse


def refusal(call, *arguments, **keys):
    with pytest.raises(Refusal) as raised:
        call(*arguments, **keys)
    return raised.value.field, str(raised.value)


def compact(data, **fields):
    head = json.dumps({"episode": "e", "step": 0, **fields}).encode()
    return struct.pack("<I", len(head)) + head + data


def test_a_step_in_json_is_answered_in_json():
    body = b'{"episode": "5f0c9e", "step": 7, "observation": [1, 2], "reward": 1}'
    step = parse_step(body, wire.JSON, SINGLE)
    assert step == Step("5f0c9e", 7, {"": Turn(POLICY, ONE_TWO, 1.0)})
    assert answer(step, {"": struct.pack("<i", 2)}, wire.JSON, SINGLE) == b'{"step":7,"action":2}'
    last = step._replace(end="truncated")
    assert answer(last, {}, wire.JSON, SINGLE) == b'{"step":7,"action":null}'


def test_an_image_is_the_same_however_it_is_given(parse):
    settings = server(observation_space=IMAGE)
    image = np.arange(144, dtype="uint8").reshape(8, 6, 3)
    raw = image.tobytes()
    strided = np.asfortranarray(image)
    others = [image.astype(kind) for kind in ("int64", "float64", "float16", ">i4")]
    for form in [image, strided, list(image), raw, base64.b64encode(raw).decode(), *others]:
        assert parse(settings, observation=form).turns[""].observation == raw
    assert len(wire.to_compact({"observation": strided})) < len(raw) + 100


@pytest.mark.parametrize(
    ("value", "said"),
    [(np.nan, "is nan"), (np.inf, "is inf"), (1e300, "is 1e+300"), (-2, "is -2, outside")],
)
def test_the_bad_number_in_a_large_array_is_found(parse, value, said):
    settings = server(observation_space={"type": "box", "shape": [10, 10], "low": -1})
    numbers = np.zeros((10, 10))
    assert parse(settings, observation=numbers).turns[""].observation == bytes(400)
    numbers[7, 3] = value
    assert refusal(parse, settings, observation=numbers)[1].startswith(f"observation[7][3] {said}")


@pytest.mark.parametrize("value", [0.5, 256, -1, np.nan])
def test_a_pixel_is_never_rounded_or_wrapped(parse, value):
    image = np.zeros((8, 6, 3))
    image[1, 2, 0] = value
    _, message = refusal(parse, server(observation_space=IMAGE), observation=image)
    assert message.startswith("observation[1][2][0] is")


@pytest.mark.parametrize(
    ("fields", "field", "said"),
    [
        ({"episode": ""}, "episode", "1 to 128 characters"),
        ({"step": True}, "step", "a whole number"),
        ({"end": "done"}, "end", "terminated"),
        ({"training": 1}, "training", "true or false"),
        ({"colour": 1}, "colour", "is no field"),
        ({"reward": float("nan")}, "reward", "reward is nan"),
        ({"reward": {"red": 1}}, "reward", "multi_agent = true"),
        ({"observation": {"red": [1, 2]}}, "observation", "multi_agent = true"),
        ({"observation": np.zeros((2, 1))}, "observation", "has shape [2, 1], but must"),
        ({"observation": None}, "observation", "is None"),
        ({"action": 3}, "action", "from 0 to 2"),
        ({"action": 0, "end": "terminated"}, "action", "left out"),
        ({"action": 1, "action_mask": [1, 0, 1]}, "action", "the mask forbids"),
        ({"action_mask": np.zeros(3, bool)}, "action_mask", "allows no action"),
    ],
)
def test_a_refusal_names_the_field(parse, fields, field, said):
    named, message = refusal(parse, SINGLE, **{"observation": [1, 2], **fields})
    assert (named, said in message) == (field, True), message


def test_the_last_observation_may_allow_nothing(parse):
    spaces = {"action_mask": {"type": "box", "shape": [3]}, "state": PAIR}
    settings = server(observation_space={"type": "dict", "spaces": spaces})
    seen = {"action_mask": np.array([0, 1, 0]), "state": [1, 2]}
    assert parse(settings, observation=seen).turns[""].mask == b"\0\1\0"
    seen["action_mask"] = [0, 0, 0]
    assert refusal(parse, settings, observation=seen)[0] == "observation"
    assert parse(settings, observation=seen, end="terminated").turns[""].mask is None


def test_agents_act_are_rewarded_and_end_each_on_their_own(parse):
    step = parse(
        TEAMS,
        observation={"red1": [1, 2], "red2": [1, 2], "blue": np.int64(2)},
        action_mask={"red1": [1, 0, 1], "red2": [0, 0, 0], "blue": None},
        reward={"red2": -1, "red3": 0.5},
        done={"red2": "terminated", "red4": "truncated"},
    )
    assert step.turns == {
        "red1": Turn("red", ONE_TWO, mask=b"\1\0\1"),
        "red2": Turn("red", ONE_TWO, -1, end="terminated"),
        "blue": Turn("blue", b"\2\0\0\0"),
        "red3": Turn("red", None, 0.5),
        "red4": Turn("red", None, end="truncated"),
    }
    body = answer(step, {"red1": b"\2\0\0\0", "blue": bytes(4)}, wire.JSON, TEAMS)
    assert json.loads(body)["action"] == {"red1": 2, "blue": 0}
    assert parse(TEAMS, end="terminated", reward=0).turns == {}


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"observation": [1, 2]}, "observation has shape [2], but must be a dictionary by agent"),
        ({"observation": {"red": [1, "x"]}}, "observation[\"red\"][1] is 'x'"),
        ({"observation": {"green": 0}}, 'observation["green"] is for an agent that no policy'),
        ({"observation": {"red\n": 0}}, 'observation["red\\n"] is no agent'),
        ({"reward": 1}, "reward is 1, but must be a dictionary by agent"),
        ({"reward": {f"red{n}": 0 for n in range(MAX_AGENTS)}}, "reward brings the step to more"),
        ({"done": {"red": True}}, 'done["red"] is True, but must be "terminated"'),
        ({"done": {"__all__": "terminated"}}, 'done["__all__"] is no agent'),
        ({"action": {"red": 0}}, 'action["blue"] is missing'),
        ({"action_mask": {"red9": [1, 1, 1]}}, 'action_mask["red9"] is for an agent that has no'),
    ],
)
def test_a_refusal_names_the_agent(parse, fields, said):
    field, message = refusal(parse, TEAMS, **{"observation": {"red": [1, 2], "blue": 0}, **fields})
    assert (field, message[: len(said)]) == (next(iter(fields)), said)


def test_an_action_comes_back_as_gymnasium_has_it():
    settings = server(action_space=EVERYTHING)
    action = {"aim": [[0.5, -1]], "keys": [0, 1], "move": (2, [1, 1])}
    actions = {"": settings.policies[POLICY].action_space.pack(action, "action")}
    step = Step("e", 0, {"": Turn(POLICY, ONE_TWO)})
    assert answer(step, actions, wire.JSON, settings) == wire.to_json(
        {"step": 0, "action": {**action, "aim": [[0.5, -1.0]]}}
    )

    sent = wire.from_compact(answer(step, actions, wire.COMPACT, settings))[0]["action"]
    assert _as_in_gymnasium(sent, None) == action
    got = _as_in_gymnasium(sent, np)
    arrays = [got["aim"], got["keys"], got["move"][1]]
    assert [each.tolist() for each in arrays] == [[[0.5, -1]], [0, 1], [1, 1]]
    assert [each.dtype for each in arrays] == ["float32", "int8", "int64"]
    assert all(each.flags.writeable for each in arrays)


@pytest.mark.parametrize("described", [{}, {"dtype": "float32", "shape": [2]}])
def test_an_array_may_lie_anywhere_in_the_data(described):
    body = compact(b"abc" + ONE_TWO + b"d", observation={"$bytes": [3, 8], **described})
    assert parse_step(body, wire.COMPACT, SINGLE).turns[""].observation == ONE_TWO


@pytest.mark.parametrize(
    ("reference", "said"),
    [
        ({"$bytes": [4, 8]}, "within the 8 bytes"),
        ({"$bytes": [-8, 8]}, "within the 8 bytes"),
        ({"$bytes": [0, 4]}, "has 4 bytes, but must have 8"),
        ({"$bytes": [0, 8], "dtype": "object", "shape": [1]}, "one of bool, int8"),
        ({"$bytes": [0, 8], "dtype": "float32", "shape": [3]}, "that of 8 bytes of float32"),
        ({"$bytes": [0, 0], "dtype": "float32", "shape": [0]}, "whole numbers above 0"),
        ([{"$bytes": [0, 8]}] * 2, "shares its bytes"),
    ],
)
def test_a_broken_reference_is_refused(reference, said):
    body = compact(ONE_TWO, observation=reference)
    field, message = refusal(parse_step, body, wire.COMPACT, SINGLE)
    assert (field, said in message) == ("observation", True), message


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("text", [b"", b"[]", b"\xff{", b"[" * 100_000], ids=len)
def test_a_body_that_is_no_object_is_refused(form, text):
    for body in (text, struct.pack("<I", len(text)) + text):
        assert refusal(parse_step, body, form, SINGLE)[0] is None


def test_a_body_has_room_for_what_its_spaces_need():
    image = {**IMAGE, "shape": [84, 84, 3]}
    alone = body_limit(server(observation_space=image))
    assert body_limit(SINGLE) < alone < wire.REQUEST_LIMIT
    assert body_limit(server(observation_space=image, multi_agent=True)) == wire.REQUEST_LIMIT


REFERENCES = [
    {"$bytes": [0, 8]},
    {"$bytes": [0, 2], "dtype": "bool", "shape": [2]},
    {"$bytes": [0, 8], "dtype": "float32", "shape": [1, 2]},
    {"$bytes": [0, 4], "dtype": "uint8", "shape": [2, 1, 2]},
    {"$bytes": [0, 5], "dtype": "int8", "shape": [5]},
    {"$bytes": None},
]
ANYTHING = strategies.recursive(
    strategies.sampled_from([None, True, 0, 1, 0.5, 10**400, float("nan"), "", "é", *REFERENCES]),
    lambda inner: (
        strategies.lists(inner, max_size=3)
        | strategies.dictionaries(strategies.sampled_from(["aim", "keys", "move", "a"]), inner)
    ),
    max_leaves=6,
)
NESTED = server(observation_space=EVERYTHING, action_space=EVERYTHING, multi_agent=True)


@examples(max_examples=60, deadline=None, database=None, derandomize=True)
@given(ANYTHING)
def test_any_value_anywhere_is_taken_or_refused(value):
    sound = {"aim": [[0, 0]], "keys": [0, 0], "move": [0, [0, 0]]}
    places = [("observation", sound), ("action", sound), ("action_mask", {})]
    changes = [{}, {"move": [None, value]}, {"move": [0, value]}, *({key: value} for key in sound)]
    cases = [(field, {"a": rest | change}) for field, rest in places for change in changes]
    for field in ("observation", "action", "action_mask", "reward", "done", "end", "step"):
        cases += [(field, value), (field, {"a": value})]
    for field, wrong in cases:
        body = compact(b"\1" * 16, **{"observation": {"a": sound}, field: wrong})
        try:
            turns, named = parse_step(body, wire.COMPACT, NESTED).turns.values(), field
        except Refusal as refused:
            turns, named = [], refused.field
        assert named == field
        assert {len(turn.observation) for turn in turns if turn.observation} <= {22}
